from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import USABLE
from labelapp.core.pools.models import ExportedLabel
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Project
from labelapp.web.forms import ByName, Form
from labelapp.workflows.specs.revising import LAYER_KEYS

_PREPROCESSING = ("scale", "mean", "std", "resize", "crop")


class NumbersField(forms.CharField):
    """As a spec takes them: None, one number or a list."""

    def to_python(self, value: Any) -> Any:
        words = str(self.prepare_value(value) or "").strip("[]() ").replace(",", " ").split()
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            raise forms.ValidationError("Write numbers, with commas between them.") from None
        return numbers[0] if len(numbers) == 1 else numbers or None

    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return value
        numbers = value if isinstance(value, list) else [value]
        return ", ".join(str(number).removesuffix(".0") for number in numbers)


class LinesField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 6})

    def to_python(self, value: Any) -> Any:
        lines = (super().to_python(value) or "").split("\n")
        return [line.strip() for line in lines if line.strip()] or None

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    widget = _SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [clean_one(each, initial) for each in data or []]


class ObjectField(forms.JSONField):
    def clean(self, value: Any) -> dict[str, Any]:
        keys = super().clean(value) or {}
        if not isinstance(keys, dict):
            raise forms.ValidationError('Write a JSON object, such as {"resample": "bicubic"}.')
        return keys


class _PreprocessingForm(Form):
    scale = NumbersField(
        required=False, help_text="The model is given (pixel / scale - mean) / std. Default 255."
    )
    mean = NumbersField(required=False, help_text="One number, or one for each channel. Default 0.")
    std = NumbersField(required=False, help_text="One number, or one for each channel. Default 1.")
    resize = NumbersField(
        required=False,
        help_text="The shorter side, or height and width. Default: the model's own size.",
    )
    crop = NumbersField(required=False, help_text="Cut from the centre, after the resize.")


class ModelForm(_PreprocessingForm):
    file = SeveralFilesField(
        required=False,
        label="Model file",
        help_text="ONNX, safetensors, a PyTorch state dict or a zipped Hugging Face folder. "
        "If it came with a spec, a labels.txt or a .data file, drop them together. A table of its "
        "predictions will do too: CSV, xlsx, Parquet or JSON Lines.",
    )
    hub_name = forms.CharField(
        required=False,
        label="Or a model on the Hugging Face Hub",
        help_text="Its address, or a name such as microsoft/resnet-50. It is downloaded once, and "
        "kept.",
    )
    name = forms.CharField(required=False, max_length=200, help_text="The file's name if empty.")
    spec = forms.FileField(
        required=False,
        label="Spec file",
        help_text="Optional JSON with the model's classes and preprocessing. The fields below "
        "override it, and both override what the model says of itself.",
    )
    architecture = forms.CharField(
        required=False,
        help_text="For weights without a graph, such as torchvision:resnet18 or timm:resnet18. "
        "Most are recognised without it.",
    )
    single_label = forms.BooleanField(
        required=False,
        label="Each image has one class, though the model ends in a sigmoid",
        help_text="Otherwise such a model is refused as multi-label.",
    )

    advanced = ("hub_name", "name", "spec", "architecture", *_PREPROCESSING, "single_label")

    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        earlier = project.model_versions.filter(job__state__in=USABLE).order_by("-id")
        if earlier.exists():
            self.fields["parent"] = ByName(
                earlier,
                required=False,
                empty_label="None",
                label="A new version of",
                help_text="If you give no spec, it starts from that model's.",
            )
        if ExportedLabel.objects.filter(project=project).exists():
            self.fields["not_trained_on_labels"] = forms.BooleanField(
                required=False,
                label="It was not trained on labels exported from this project",
                help_text="Nor was any model that it started from. Those labels can then judge it.",
            )
        self.fields["file"].widget.attrs["data-files"] = True
        self.order_fields(
            ["file", "hub_name", "name", "parent", "not_trained_on_labels", "spec", "architecture"]
        )

    def typed_keys(self) -> dict[str, Any]:
        values = {key: self.cleaned_data[key] for key in (*_PREPROCESSING, "architecture")}
        values["single_label"] = self.cleaned_data["single_label"] or None
        return {key: value for key, value in values.items() if value not in (None, "")}


class ChangesForm(Form):
    """What a button that applies something sends."""

    revision = forms.IntegerField(widget=forms.HiddenInput)
    changes = ObjectField()


class SpecForm(_PreprocessingForm):
    channel_order = forms.ChoiceField(choices=[("RGB", "RGB"), ("BGR", "BGR")])
    classes = LinesField(
        required=False, help_text="The project's class for each of the model's outputs, one a line."
    )
    others = ObjectField(
        required=False,
        label="Other keys",
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text='JSON, such as {"resample": "bicubic"}.',
    )
    revision = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, revision: Revision, **kwargs: Any) -> None:
        names = class_names(revision.model.project_id)
        shown = {key: revision.spec.get(key) for key in (*_PREPROCESSING, "channel_order")}
        shown["classes"] = [names[each] for each in revision.class_ids]
        others = {k: x for k, x in revision.stated.items() if k not in (*shown, *LAYER_KEYS)}
        self._shown = shown
        initial = shown | {"others": others, "revision": revision.number}
        super().__init__(initial=initial, **kwargs)

    def changes(self, values: dict[str, Any]) -> dict[str, Any]:
        """Only what was edited, so that the rest still comes from the model's own spec."""
        edited = {key for key in self._shown if self._is_edited(key, values[key])}
        if edited & {"resize", "crop"}:  # Either one replaces both of the model's own.
            edited |= {"resize", "crop"}
        removed = dict.fromkeys(self.initial["others"])
        return removed | {key: values[key] for key in sorted(edited)} | values["others"]

    def _is_edited(self, key: str, value: Any) -> bool:
        as_shown = self.fields[key].prepare_value
        return as_shown(value) != as_shown(self._shown[key])


class LayersForm(Form):
    layers = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Keep the last, which gives the class scores. With none ticked, the last few "
        "are chosen for you.",
    )
    revision = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, revision: Revision, **kwargs: Any) -> None:
        about = revision.description
        chosen = [layer["name"] for layer in about["layers"]]
        super().__init__(initial={"layers": chosen, "revision": revision.number}, **kwargs)
        self.fields["layers"].choices = [  # type: ignore[attr-defined]
            (each["name"], f"{each['name']} ({each['kind']}, {each['width']:,} neurons)")
            for each in about["candidates"]
        ]

    def changes(self, values: dict[str, Any]) -> dict[str, Any]:
        return {"layers": values["layers"] or None}
