from typing import Any, cast

from django import forms

from labelapp.core.cases.gallery import Filters
from labelapp.core.cases.models import Status
from labelapp.web.forms import Form


def _suggesting(options: str, *, strip: bool = True, **more: Any) -> forms.CharField:
    """A text field with the page's datalist of this id."""
    widget = forms.TextInput({"list": options, "autocomplete": "off"})
    return forms.CharField(required=False, strip=strip, widget=widget, **more)


class FilterForm(Form):
    show = forms.ChoiceField(
        required=False,
        choices=[("bugs", "Bugs"), ("right", "Right predictions"), ("all", "All labelled")],
    )
    label = _suggesting("classes")
    predicted = _suggesting("classes")
    folder = _suggesting("folders", strip=False)
    group = forms.IntegerField(required=False, min_value=0)
    tag = _suggesting("tags")
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *Status.choices])

    def filters(self) -> Filters:
        return Filters(**{key: value for key, value in self.cleaned_data.items() if value != ""})


class MarkForm(Form):
    new_status = forms.ChoiceField(
        label="Set status", required=False, choices=[("", "As it is"), *Status.choices]
    )
    add_tags = _suggesting("tags")
    remove_tags = _suggesting("tags")

    def changes(self) -> tuple[Status | None, list[str], list[str]]:
        """The new status, the tags to add, and those to remove."""
        values = self.cleaned_data
        add, remove = (
            [tag for tag in values[key].split(",") if tag.strip()]
            for key in ("add_tags", "remove_tags")
        )
        return cast(Status | None, values["new_status"] or None), add, remove
