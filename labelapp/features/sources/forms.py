from typing import Any

from django import forms
from django.conf import settings

from labelapp.core.pools.models import Source
from labelapp.web.forms import Form

_SCHEDULES = {
    "": "Only on request",
    15: "Every 15 minutes",
    60: "Every hour",
    24 * 60: "Every day",
    7 * 24 * 60: "Every week",
}


def schedule_in_words(minutes: int | None) -> str:
    return _SCHEDULES.get(minutes or "", f"Every {minutes} minutes")


class SourceForm(Form):
    location = forms.CharField(label="Folder or prefix", max_length=1000)
    sync_minutes = forms.TypedChoiceField(
        label="Look for new files",
        required=False,
        choices=_SCHEDULES,
        coerce=int,
        empty_value=None,
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["location"].help_text = f"Within {' or '.join(settings.SOURCE_ROOTS)}."

    @classmethod
    def of(cls, source: Source, **kwargs: Any) -> "SourceForm":
        minutes = source.sync_minutes
        form = cls(initial={"location": source.location, "sync_minutes": minutes}, **kwargs)
        form.fields["location"].help_text = "Change it only if the same files have moved."
        # The API takes any number.
        schedule: Any = form.fields["sync_minutes"]
        schedule.choices = _SCHEDULES | {minutes or "": schedule_in_words(minutes)}
        return form


class NewSourceForm(SourceForm):
    name = forms.CharField(required=False, max_length=200, help_text="The folder's, if empty.")

    advanced = ("name",)
