from typing import Any

from django import forms

from labelapp.core.labeling.models import VERDICTS, QueueSettings
from labelapp.core.ranking.models import Queue
from labelapp.features.quality.chosen_gold import chosen_gold
from labelapp.web.forms import Form, ShareField, audit_share_field
from labelapp.workflows.queues.configuring import (
    MAX_BUDGET,
    MAX_GOLD_SHARE,
    MAX_INSTRUCTIONS,
    assignable,
    current_settings,
)

_SECTIONS = {
    ("The work", "Who labels, for how long, and what they are told."): (
        "state",
        "budget",
        "instructions",
        "assignees",
    ),
    ("Checks", "People make mistakes too. These find them, at the cost of more answers."): (
        "second_share",
        "second_for_bugs",
        "gold_share",
    ),
}


def _switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(required=False, label=label, help_text=help_text)


class _FileNamesField(forms.Field):
    def to_python(self, value: Any) -> list[str]:
        text = forms.CharField(required=False, strip=False).clean(value)
        return [line for line in text.splitlines() if line.strip()]

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value


class SettingsForm(Form):
    advanced = (
        "show_prediction",
        "audit_share",
        "gold_from_reviews",
        "gold_from_imports",
        "gold_files",
    )

    state = forms.ChoiceField(
        choices=QueueSettings.State.choices,
        help_text="Only an open queue serves images. Answers on their way are always kept.",
    )
    budget = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=MAX_BUDGET,
        label="Label budget",
        help_text="The most answers to ask for, second and gold ones included. Empty for no limit.",
    )
    instructions = forms.CharField(
        required=False,
        max_length=MAX_INSTRUCTIONS,
        widget=forms.Textarea({"rows": 3}),
        help_text="Plain text, shown on the labelling page.",
    )
    show_prediction = _switch(
        "Show the prediction before the answer",
        "People who see it may side with it, and a bug is then missed.",
    )
    assignees = forms.MultipleChoiceField(
        required=False,
        label="Who labels",
        widget=forms.CheckboxSelectMultiple,
        help_text="With nobody ticked, every member may.",
    )
    audit_share = audit_share_field()
    second_share = ShareField(
        "Second answers", "Another person answers this share of the images blind, earlier ones too."
    )
    second_for_bugs = _switch("Also ask a second person about every claimed bug")
    gold_share = ShareField(
        "Gold images",
        "Images with a trusted label, mixed in unseen to test each person.",
        MAX_GOLD_SHARE,
    )
    gold_from_reviews = _switch("Use reviewed images as gold")
    gold_from_imports = _switch("Use imported labels as gold")
    gold_files = _FileNamesField(
        required=False,
        label="Chosen as gold",
        widget=forms.Textarea({"rows": 2}),
        help_text="“Use as gold” on an image adds its file name here, one on each line.",
    )

    def __init__(self, queue: Queue, **kwargs: Any) -> None:
        initial = current_settings(queue) | {"gold_files": chosen_gold(queue)}
        super().__init__(initial=initial, **kwargs)
        field = self.fields["assignees"]
        assert isinstance(field, forms.MultipleChoiceField)
        field.choices = [(user.username, user.username) for user in assignable(queue)]

    def sections(self) -> dict[tuple[str, str], list[forms.BoundField]]:
        return {title: [self[name] for name in names] for title, names in _SECTIONS.items()}

    def advanced_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.advanced]


class ReviewForm(Form):
    image = forms.IntegerField(min_value=1)
    outcome = forms.ChoiceField(required=False, choices=[(each, each) for each in VERDICTS])
    label = forms.CharField(required=False)
