"""What timm and torchvision say of the built-in models.

Run it with `python -m` in scripts/check-timm's environment to write catalogue.csv and
library_logits.json.gz again.
"""

import gzip
import json
import re
from pathlib import Path

import timm
import torch
import torchvision

from prioritization.classifiers.configs import timm_sizes
from prioritization.classifiers.families import catalogue
from prioritization.classifiers.state_dicts import fill
from tests.prioritization.classifiers import random_weights

CATALOGUE = Path(catalogue.__file__).with_suffix(".csv")
_BUILT_IN = {
    "torchvision": r"(wide_)?resne.*|densenet.*|vgg.*|mobilenet.*|efficientnet.*|convnext.*"
    r"|vit_[bl]_.*",
    "timm": r"(se)?resnet(18|26|34|50|101|152)d?|resnet(10t|14t|200d)|wide_resnet.*"
    r"|(se)?resnext(26d|50d?|101)_(32x4|32x8|64x4)d|densenet(121|161|169|201)|vgg.*"
    r"|mobilenetv2_.*|(tf_)?mobilenetv3_(small|large)_\d+|(tf_)?efficientnet_(b[0-7]|lite\d)"
    r"|tf_efficientnetv2_(b\d|[sml])|efficientnetv2_rw_[tsm]"
    r"|convnext(v2)?_(atto|femto|pico|nano|tiny|small|base|large)"
    r"|(vit|deit)_(tiny|small|base|large)(_distilled)?_patch(8|16|32)_(224|384)",
}
ONE_OF_EACH_KIND = [
    *(f"torchvision:{x}" for x in ("resnet18", "densenet121", "mobilenet_v2", "efficientnet_b0")),
    *(f"torchvision:{x}" for x in ("mobilenet_v3_small", "convnext_tiny", "vit_b_32")),
    *(f"timm:{x}" for x in ("resnet10t", "seresnet18", "tf_efficientnet_b0")),
    "timm:mobilenetv3_small_050",
    *(f"timm:{x}" for x in ("convnext_atto", "convnextv2_atto", "vit_tiny_patch16_224")),
    "timm:deit_tiny_distilled_patch16_224",
]


def names():
    listed = {"torchvision": torchvision.models.list_models(torchvision.models)}
    listed["timm"] = timm.list_models()
    return [
        f"{library}:{name}"
        for library, pattern in _BUILT_IN.items()
        for name in listed[library]
        if re.fullmatch(pattern, name)
    ]


def without_weights(architecture, **options):
    library, name = architecture.split(":")
    create = timm.create_model if library == "timm" else torchvision.models.get_model
    with torch.device("meta"):
        return create(name, **options)


def with_random_weights(architecture):
    """The library's model and two images."""
    images, options = random_weights.images_for(architecture), {"num_classes": 7}
    if re.search("vit|deit", architecture):
        options["img_size" if architecture.startswith("timm") else "image_size"] = images.shape[2]
    module = without_weights(architecture, **options)
    fill(module, random_weights.tensors(_shapes(module)), architecture)
    return random_weights.with_fitted_norms(module, images), images


def _shapes(module):
    return {name: list(x.shape) for name, x in module.state_dict().items() if x.ndim}


@torch.no_grad()
def record():
    """For the default test run, which has neither library."""
    found = {}
    for name in ONE_OF_EACH_KIND:
        module, images = with_random_weights(name)
        found[name] = {"shapes": _shapes(module), "logits": module(images).tolist()}
    random_weights.RECORDED.write_bytes(gzip.compress(json.dumps(found).encode(), mtime=0))


def catalogue_text():
    lines = ["architecture,fingerprint,resize,crop,resample,mean,std"]
    for name in names():
        fingerprint = catalogue.fingerprint(without_weights(name).state_dict())
        usual = _preprocessing(name)
        lines.append(f"{name},{fingerprint},{usual}")
        for tagged in _tagged(name):
            if (own := _preprocessing(tagged)) != usual:
                lines.append(f"{tagged},{fingerprint},{own}")
    return "\n".join(lines) + "\n"


def _tagged(architecture):
    library, name = architecture.split(":")
    found = timm.list_pretrained(f"{name}.*") if library == "timm" else []
    return [f"timm:{each}".lower() for each in found]


def _preprocessing(architecture):
    library, name = architecture.split(":")
    if library == "timm":
        settings = timm.get_pretrained_cfg(name).to_dict()
        values = [*timm_sizes(settings).values(), settings["mean"], settings["std"]]
    else:
        own = torchvision.models.get_model_weights(name)["IMAGENET1K_V1"].transforms()
        values = [own.resize_size, own.crop_size, own.interpolation.value, own.mean, own.std]
    cells = (x if isinstance(x, list | tuple) else [x] for x in values)
    return ",".join(" ".join(map(str, cell)) for cell in cells)


if __name__ == "__main__":
    CATALOGUE.write_text(catalogue_text())
    record()
