from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from labelapp.core.jobs.models import USABLE
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project, Role
from labelapp.features.stress import services
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.forms import Form, form_page, posted
from labelapp.web.requests import SignedInRequest
from prioritization.scenarios import SCENARIOS


class ModelChoice(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.title}, ONNX: no attacks" if services.lacks_gradients(obj) else obj.title


class StressForm(Form):
    advanced = ("max_images", "failure_share", "flips", "name")

    scenario = forms.ChoiceField(
        choices=[(name, f"{each.title}: {each.description}") for name, each in SCENARIOS.items()],
        initial="rotate",
        widget=forms.RadioSelect,
        help_text="JSMA, C&W and Mix are attacks. They need gradients, which a model uploaded as "
        "PyTorch weights gives and an ONNX model does not.",
    )
    max_images = forms.IntegerField(
        min_value=1,
        initial=services.DEFAULT_MAX_IMAGES,
        label="Labelled images to draw, at most",
    )
    failure_share = forms.FloatField(
        min_value=1,
        max_value=100,
        initial=round(100 * services.DEFAULT_FAILURE_SHARE),
        label="Failures, in percent",
        help_text="The rest are unchanged images that the model gets right. A reference set "
        "needs both.",
    )
    flips = forms.BooleanField(
        required=False,
        label="Also mirror images, in Rotate and Mix",
        help_text="Leave this off where a mirror changes the class, as with digits or text.",
    )
    name = forms.CharField(required=False, max_length=200, help_text="After the scenario if empty.")

    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.models = project.model_versions.filter(job__state__in=USABLE).order_by("-id")
        self.fields = {"model": ModelChoice(self.models, empty_label=None), **self.fields}

    def clean_failure_share(self) -> float:
        return self.cleaned_data["failure_share"] / 100


@logged_as("Made a stress pool")
def new_stress_pool(request: SignedInRequest, pk: int) -> HttpResponse:
    source = fetch(request.user, Pool, pk, Role.LEAD)

    def save(values: dict[str, Any]) -> str:
        pool, _ = services.create_stress_pool(request.user, source, **values)
        return reverse("pool", args=[pool.pk])

    return form_page(
        request,
        StressForm(source.project, **posted(request)),
        save,
        "stress/new_pool.html",
        project=source.project,
        source=source,
        labelled=labelled_entries(source).filter(image__label__category__isnull=False).count(),
        title=f"Make a stress pool from {source.title}",
        action="Make the pool",
    )
