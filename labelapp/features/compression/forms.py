from typing import Any

from django import forms

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.selectors import pools_with_images
from labelapp.web.forms import ByName, Form


class AgreementForm(Form):
    def __init__(self, model: ModelVersion, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        pools = pools_with_images(model.project)
        self.fields["pool"] = ByName(pools, empty_label=None, label="Pool")


class RecipeForm(Form):
    prune_percent = forms.FloatField(
        label="Weights to prune, in %",
        required=False,
        min_value=0,
        max_value=100,
        help_text="The smallest convolution and dense weights become zero. Fractions work too.",
    )
    int8 = forms.BooleanField(label="Store the weights as int8", required=False)
    name = forms.CharField(
        required=False, max_length=200, help_text="By default, this model's name and the recipe."
    )
