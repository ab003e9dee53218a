"""The spec that a Hugging Face or timm repository states in its config files."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from prioritization.classifiers.failures import as_input_error, from_extra
from prioritization.classifiers.own_specs import StatedSpec
from prioritization.classifiers.preprocessing import fit_images, normalisation, resolve_shape
from prioritization.classifiers.spec import Spec, are_placeholders
from prioritization.classnames import distinct_names
from prioritization.imagenet import imagenet_synsets

Config = dict[str, Any]

_ADVICE = "Save the model again with save_pretrained, or export it with prioritization.export."
_CONVNEXT_STRETCHES_FROM = 384


def read_config(folder: Path) -> Config:
    """Empty unless the folder has a config.json of transformers or timm."""
    config = _read_json(folder / "config.json")
    return config if "model_type" in config or is_timm(config) else {}


def has_processor(folder: Path) -> bool:
    """transformers saves an image processor by itself, or inside a model's whole processor."""
    is_alone = (folder / "preprocessor_config.json").is_file()
    return is_alone or "image_processor" in _read_json(folder / "processor_config.json")


def _read_json(path: Path) -> Config:
    with as_input_error(f"{path.name} cannot be read", _ADVICE):
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def is_timm(config: Config) -> bool:
    return "architecture" in config and config.get("model_type") in (None, "timm_wrapper")


def stated_spec(folder: Path) -> StatedSpec:
    config = read_config(folder)
    if not config and not has_processor(folder):
        return StatedSpec(Spec(), [])
    spec, warnings = _from_configs(folder, config)
    has_one_output = len(config.get("id2label") or ()) == 1
    if config.get("problem_type") == "multi_label_classification" and not has_one_output:
        spec = replace(spec, single_label=False)
    return StatedSpec(spec, warnings)


def _from_configs(folder: Path, config: Config) -> StatedSpec:
    with as_input_error("The model's config cannot be used", _ADVICE):
        if is_timm(config):
            settings = config.get("pretrained_cfg", config)
            keys = timm_sizes(settings) | {"mean": settings["mean"], "std": settings["std"]}
            return StatedSpec(Spec(classes=_timm_classes(config, settings), **keys), [])
        labels = {int(index): name for index, name in config.get("id2label", {}).items()}
        classes = _distinct([labels[index] for index in range(len(labels))])
        if not has_processor(folder):
            size = config.get("image_size")
            warning = (
                "The model came without its preprocessor_config.json, so only the spec says how "
                'images are prepared. Check "mean", "std" and "resize", or add the file.'
            )
            return StatedSpec(Spec(classes=classes, resize=size and _pair(size)), [warning])
        return _from_processor(folder, classes)


def timm_sizes(settings: Mapping[str, Any]) -> Config:
    crop = tuple(settings["input_size"][1:])
    resize = tuple(math.floor(side / (settings.get("crop_pct") or 0.875)) for side in crop)
    keeps_shape = settings.get("crop_mode", "center") == "center" and crop[0] == crop[1]
    return {
        "resize": resize[0] if keeps_shape else resize,
        "crop": crop,
        "resample": settings.get("interpolation"),
    }


def _timm_classes(config: Config, settings: Config) -> tuple[str, ...] | None:
    names = config.get("label_names") or settings.get("label_names") or []
    if isinstance(names, dict):  # By output number.
        names = [names[str(index)] for index in range(len(names))]
    if not names and config.get("num_classes") == 1000 and "in1k" in (settings.get("tag") or ""):
        names = [synset.name for synset in imagenet_synsets()]
    return _distinct(names)


def _distinct(names: Sequence[str]) -> tuple[str, ...] | None:
    """None for placeholders."""
    return None if len(names) < 2 or are_placeholders(names) else tuple(distinct_names(names))


def _pair(size: Any) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def _from_processor(folder: Path, classes: tuple[str, ...] | None) -> StatedSpec:
    # The processor's class supplies whatever the file leaves out.
    processor = from_extra("transformers", "hub").AutoImageProcessor.from_pretrained(
        folder, backend="pil", trust_remote_code=False, local_files_only=True
    )
    settings = processor.to_dict()
    keys = _processor_sizes(settings)
    keys["scale"] = round(1 / settings["rescale_factor"], 6) if settings.get("do_rescale") else 1
    if settings.get("do_normalize"):
        keys |= {"mean": settings["image_mean"], "std": settings["image_std"]}
    if settings.get("do_flip_channel_order"):
        keys["channel_order"] = "BGR"
    spec = Spec(classes=classes, **keys)
    warning = (
        f"The model's {type(processor).__name__} prepares images in a way that its config does "
        'not fully state. Check "mean", "std", "resize" and "crop" in the spec against it.'
    )
    return StatedSpec(spec, [] if _agrees(processor, spec) else [warning])


def _processor_sizes(settings: Config) -> Config:
    def sides(size: Config) -> Any:
        return size.get("shortest_edge") or (size["height"], size["width"])

    resize = sides(settings["size"]) if settings.get("do_resize") else None
    crop = sides(settings["crop_size"]) if settings.get("do_center_crop") else None
    if settings.get("crop_pct") and isinstance(resize, int):
        if resize >= _CONVNEXT_STRETCHES_FROM and not crop:
            resize = _pair(resize)
        else:
            resize, crop = int(resize / settings["crop_pct"]), crop or resize
    resample = Image.Resampling(settings.get("resample", Image.Resampling.BILINEAR)).name
    return {"resize": resize, "crop": crop, "resample": resample, "crop_rounding": "down"}


def _agrees(processor: Any, spec: Spec) -> bool:
    """Some processors have steps of their own, which show on a trial picture."""
    blotches = np.random.default_rng(0).integers(0, 256, (9, 12, 3), dtype=np.uint8)
    picture = Image.fromarray(blotches).resize((640, 480), Image.Resampling.BICUBIC)
    if len(spec.mean) == 1 and not getattr(processor, "do_convert_rgb", False):
        picture = picture.convert("L") if processor.do_normalize else picture
    theirs = np.asarray(processor(picture)["pixel_values"][0])
    pixels = fit_images([np.asarray(picture)], resolve_shape(spec, len(theirs), None), spec)[0]
    planes = pixels.transpose(2, 0, 1)[:: -1 if spec.channel_order == "BGR" else 1]
    gain, offset = normalisation(spec, len(theirs))
    return planes.shape == theirs.shape and np.abs((theirs - offset) / gain - planes).mean() < 2
