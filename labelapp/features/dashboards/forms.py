from django import forms

from labelapp.features.dashboards import replays, sign_offs
from labelapp.web.forms import Form
from prioritization.ranking.methods import METHODS


class SignOffForm(Form):
    points = forms.FloatField(
        label="Width of the interval, in percentage points",
        initial=round(100 * sign_offs.DEFAULT_WIDTH),
        min_value=100 * sign_offs.NARROWEST,
        max_value=100 * sign_offs.WIDEST,
    )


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
