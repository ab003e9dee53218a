from django import forms

from labelapp.features.dashboards import replays, sign_offs
from labelapp.web.forms import Form
from prioritization.errors import InputError
from prioritization.ranking.methods import METHODS


class SignOffForm(Form):
    """One of the page's choices, which is a whole interval's width, or the lead's own margin."""

    MARGINS = (5, 2, 1)  # in percentage points

    points = forms.FloatField(
        label="The interval's width",
        required=False,
        min_value=100 * sign_offs.NARROWEST,
        max_value=100 * sign_offs.WIDEST,
    )
    margin = forms.FloatField(
        label="Your own margin",
        widget=forms.NumberInput({"aria-label": "Your own margin"}),
        required=False,
        min_value=50 * sign_offs.NARROWEST,
        max_value=50 * sign_offs.WIDEST,
    )

    def width(self) -> float:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise InputError(f"{self[name].label}: {errors[0]}")
        if points := self.cleaned_data["points"] or 2 * (self.cleaned_data["margin"] or 0):
            return float(points) / 100
        raise InputError("Choose how exact the accuracy must be.")


class ReplayForm(Form):
    methods = forms.MultipleChoiceField(
        choices=[(name, each.title) for name, each in METHODS.items()],
        initial=replays.DEFAULT_METHODS,
        widget=forms.CheckboxSelectMultiple,
        help_text="Missing signals are scored first. PRIMA's are slow: 90 passes by default.",
    )
    budget = forms.IntegerField(
        label="Labels for each method",
        initial=replays.DEFAULT_BUDGET,
        min_value=1,
        max_value=replays.LARGEST_BUDGET,
    )
