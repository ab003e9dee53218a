from typing import Any

from django import forms

from labelapp.core.jobs.models import USABLE
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.features.versions.figures import CHANGES
from labelapp.web.forms import ByName, Form


def _model_field(project: Project, label: str, *, without: int = 0) -> ByName:
    models = project.model_versions.filter(job__state__in=USABLE).exclude(pk=without)
    return ByName(models.order_by("-id"), empty_label=None, label=label)


class ComparisonForm(Form):
    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        pools = project.pools.filter(segments__job__state__in=USABLE).distinct().order_by("-id")
        self.fields = {
            "old": _model_field(project, "Old version"),
            "new": _model_field(project, "New version"),
            "pool": ByName(pools, empty_label=None, label="Images"),
        }


class VersionForm(Form):
    def __init__(self, queue: Queue, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields = {"model": _model_field(queue.project, "Model", without=queue.model_id)}


class ChangeFilter(Form):
    change = forms.ChoiceField(
        label="Show", choices=[(each, each.replace("_", " ").capitalize()) for each in CHANGES]
    )
    label = forms.CharField(
        required=False, widget=forms.TextInput({"list": "classes", "autocomplete": "off"})
    )
    exposed = forms.NullBooleanField(
        label="Images",
        required=False,
        widget=forms.Select(
            choices=[
                ("", "All"),
                ("false", "Those never learnt"),
                ("true", "Those possibly learnt"),
            ]
        ),
    )
