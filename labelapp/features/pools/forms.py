from typing import Any

from django import forms

from labelapp.web.forms import Form
from labelapp.web.pool_tables import PoolTableForm


class ImagesForm(Form):
    file = forms.FileField(
        label="Images",
        widget=forms.FileInput({"data-folders": True}),
        help_text="Image files or folders of them, or one zip, tar, npz, npy, IDX or Parquet file. "
        "Paths are kept.",
    )
    with_labels = forms.BooleanField(
        required=False,
        initial=True,
        label="Import the labels that an npz, IDX or Parquet file holds",
        help_text="Nobody is asked about an image that has a label. Class folders and label files "
        "in the upload are offered to a lead afterwards.",
    )

    advanced: tuple[str, ...] = ("name", "with_labels")

    def __init__(self, is_lead: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not is_lead:
            del self.fields["with_labels"]
            self.advanced = tuple(name for name in self.advanced if name in self.fields)
            self.fields["file"].help_text += " Any labels in the upload are offered to a lead."


class PoolForm(ImagesForm):
    name = forms.CharField(
        required=False, max_length=200, help_text="That of the file or folder, if empty."
    )
    field_order = ["file", "name"]


class LabelsForm(PoolTableForm):
    file = forms.FileField(
        label="Label file",
        help_text="A table of file names and labels (CSV, TSV, xlsx, Parquet or JSON Lines), an "
        "export of Label Studio, CVAT or FiftyOne, an imagefolder, or a zip of class folders. It "
        "replaces labels from earlier imports, and never a person's answer.",
    )
