from typing import Any

from django import forms

from labelapp.core.jobs.models import USABLE
from labelapp.core.projects.models import Project
from labelapp.web.forms import ByName, Form, audit_share_field
from prioritization.ranking.methods import DEFAULT_METHOD, METHODS
from prioritization.signals.encoder_options import DEFAULT_CPU_IMAGES


class QueueForm(Form):
    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        models = project.model_versions.filter(job__state__in=USABLE).order_by("-id")
        self.pools = project.pools.filter(segments__job__state__in=USABLE).distinct()
        self.fields = {
            "model": ByName(models, empty_label=None),
            "pool": ByName(self.pools.order_by("-id"), empty_label=None, label="Images"),
            **self.fields,
        }
        self.can_start = models.exists() and self.pools.exists()


def _mutant_count(label: str) -> forms.IntegerField:
    help_text = (
        "Each costs a pass over the images. If empty, as in the model's spec: 10 by default."
    )
    return forms.IntegerField(required=False, min_value=1, label=label, help_text=help_text)


class LeadQueueForm(QueueForm):
    method = forms.ChoiceField(
        choices=[(name, f"{each.title}: {each.description}") for name, each in METHODS.items()],
        initial=DEFAULT_METHOD,
        widget=forms.RadioSelect,
    )
    second_opinion = forms.NullBooleanField(
        required=False,
        widget=forms.Select(
            choices=[
                ("", f"On: up to {DEFAULT_CPU_IMAGES:,} images, or all on a GPU"),
                ("true", "On for every image"),
                ("false", "Off"),
            ]
        ),
        help_text="A pretrained encoder looks at the images and helps Auto find mistakes, most of "
        "all in photographs. The queue opens without waiting for it.",
    )
    input_mutants = _mutant_count("Mutated images for each of PRIMA's five input rules")
    model_mutants = _mutant_count("Mutated models for each of PRIMA's four weight rules")
    audit_share = audit_share_field()
    advanced = (
        "method",
        "reference",
        "second_opinion",
        "input_mutants",
        "model_mutants",
        "audit_share",
    )

    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(project, **kwargs)
        self.fields["reference"] = ByName(
            self.pools.order_by("-id"),
            required=False,
            empty_label="None",
            label="Reference set",
            help_text="A labelled pool for the ranker to learn from before the first answer.",
        )
        self.order_fields(["model", "pool", "method", "reference"])
