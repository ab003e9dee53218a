from typing import Any

from django import forms

from labelapp.features.classifiers.forms import SeveralFilesField
from labelapp.web.forms import Form


class FilesForm(Form):
    """It has a field for whatever the project lacks."""

    model = SeveralFilesField(required=False, label="Model file")
    images = forms.FileField(label="Images", widget=forms.FileInput({"data-folders": True}))

    def __init__(self, *, needs_model: bool, needs_images: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["model"].widget.attrs["data-files"] = True
        for name, is_needed in (("model", needs_model), ("images", needs_images)):
            if not is_needed:
                del self.fields[name]


class LookForm(Form):
    """What a lead confirms after looking over the predictions."""

    revision = forms.IntegerField()
    preset = forms.CharField(required=False)
