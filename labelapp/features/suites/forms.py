from typing import Any

from django import forms

from labelapp.core.jobs.models import USABLE
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.models import Project
from labelapp.features.suites.models import Change
from labelapp.web.forms import ByName, Form


class FreezeForm(Form):
    name = forms.CharField(max_length=200)

    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        pools = pools_with_images(project)
        self.fields["pool"] = ByName(pools, empty_label=None)
        self.fields["bugs_of"] = ByName(
            project.model_versions.filter(queues__isnull=False).distinct().order_by("-id"),
            required=False,
            empty_label="Every settled label",
            label="Labels to freeze",
            help_text="Choose a model to keep only its bugs. Such a suite shows what a later "
            "version fixes, but nothing in it can regress against that model.",
        )


class RunForm(Form):
    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.models = project.model_versions.filter(job__state__in=USABLE).order_by("-id")
        self.fields["model"] = ByName(self.models, empty_label=None)
        self.fields["baseline"] = ByName(
            self.models, required=False, empty_label="Its parent, if it has one"
        )


class GalleryFilter(Form):
    change = forms.TypedChoiceField(choices=Change.choices, coerce=Change, required=False)
    class_id = forms.IntegerField(min_value=0, required=False)
    exposed = forms.NullBooleanField(required=False, widget=forms.TextInput)
