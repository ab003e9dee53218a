"""Needs timm and torchvision, so scripts/check-timm runs it and the default test run does not."""

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image

from prioritization import export
from prioritization.classifiers import hub
from prioritization.classifiers.families import catalogue
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.preprocessing import InputShape
from prioritization.classifiers.presets import presets_for
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.classnames import distinct_names
from prioritization.errors import InputError
from prioritization.signals.stages import run_stage
from tests import models
from tests.prioritization.classifiers import library_models, pretrained

IMAGES = pretrained.photographs()
IMAGENET = presets_for(3)["ImageNet"]


@torch.no_grad()
def logits_of(module, transform, images):
    return module.eval()(torch.stack([transform(Image.fromarray(image)) for image in images]))


def timm_transform(module):
    return timm.data.create_transform(**timm.data.resolve_model_data_config(module))


def test_the_catalogue_holds_what_the_libraries_say():
    assert library_models.CATALOGUE.read_text() == library_models.catalogue_text()


@pytest.mark.parametrize("architecture", library_models.names())
@torch.no_grad()
def test_a_built_in_model_gives_its_librarys_logits(architecture):
    theirs, images = library_models.with_random_weights(architecture)
    ours = catalogue.build(architecture, theirs.state_dict()).eval()
    expected = theirs(images)
    spread = (expected[0] - expected[1]).abs().max()  # Random weights could ignore the image.
    assert spread > 1e-3 * expected.abs().max()
    torch.testing.assert_close(ours(images), expected, rtol=0, atol=1e-3 * spread)


@pytest.mark.parametrize("architecture", library_models.ONE_OF_EACH_KIND)
def test_a_built_in_model_gives_its_librarys_features_and_mutants(architecture):
    theirs, images = library_models.with_random_weights(architecture)
    shape = InputShape(*images.shape[2:], 3)
    pixels = (images.permute(0, 2, 3, 1).sigmoid() * 255).byte()
    results = []
    for module in (theirs, catalogue.build(architecture, theirs.state_dict())):
        classifier = TorchClassifier(
            module, shape, IMAGENET.applied_to(Spec()), torch.device("cpu")
        )
        mutant = classifier.edited(lambda layers: np.negative(x := layers[1][0], out=x))
        names = [layer.name for layer in classifier.layers]
        results.append((names, [*classifier.forward(pixels)[1], mutant(pixels)]))
    assert results[0][0] == results[1][0]
    torch.testing.assert_close(results[0][1], results[1][1], rtol=1e-2, atol=1e-2)


@pytest.mark.parametrize("form", ["name", "zip", "torchvision"])
def test_resnet18_agrees_with_timm_on_photographs(tmp_path, form):
    source, spec = "timm/resnet18.a1_in1k", None
    module = timm.create_model(f"hf-hub:{source}", pretrained=True)
    if form == "zip":
        hub.download_zip(source, source := tmp_path / "model.zip")
    if form == "torchvision":  # The two libraries name a ResNet's tensors alike.
        torch.save(module.state_dict(), source := tmp_path / "model.pt")
        sizes = {"resize": 235, "crop": 224, "resample": "bicubic"}
        spec = IMAGENET.applied_to(Spec(architecture="torchvision:resnet18", **sizes))
    classifier = load_classifier(source, spec, device="cpu")
    logits = logits_of(module, timm_transform(module), IMAGES)
    pretrained.assert_agrees(classifier, IMAGES, logits)
    pretrained.assert_gives_autos_signals(classifier, IMAGES, logits)
    names = timm.data.ImageNetInfo().label_descriptions(detailed=False)
    assert spec or list(classifier.spec.classes) == distinct_names(names)


@pytest.mark.parametrize(
    ("architecture", "before_last"),
    [
        ("torchvision:regnet_x_400mf", "trunk_output.block4.block4-11.f.c.0"),
        ("torchvision:mobilenet_v3_small", "classifier.0"),
        ("timm:regnety_002", "s4.b7.conv3.conv"),
        ("timm:vit_tiny_patch16_224.augreg_in21k", "blocks.11.mlp.fc2"),
    ],
)
def test_a_fine_tuned_checkpoint_loads_by_name(tmp_path, architecture, before_last):
    library, name = architecture.split(":")
    torch.manual_seed(0)
    if library == "timm":
        module = timm.create_model(name, num_classes=7)
        transform = timm_transform(module)
        keys = {key: module.pretrained_cfg[key] for key in ("mean", "std")}
    else:
        module = torchvision.models.get_model(name, num_classes=7)
        transform = torchvision.models.get_model_weights(name)["IMAGENET1K_V1"].transforms()
        keys = {"mean": transform.mean, "std": transform.std}
    for part in module.modules():  # Fitted batch norm keeps random weights' signal from fading.
        if isinstance(part, torch.nn.BatchNorm2d):
            part.momentum = 1.0
            torch.nn.init.ones_(part.weight)
    with torch.no_grad():
        module(torch.stack([transform(Image.fromarray(image)) for image in IMAGES[:2]]))
    expected = logits_of(module, transform, IMAGES[:2]).numpy()
    tensors = {f"module.{key}": value for key, value in module.state_dict().items()}
    torch.save({"epoch": 3, "state_dict": tensors}, tmp_path / "m")

    classifier = load_classifier(tmp_path / "m", Spec(architecture=architecture, **keys))
    signals = run_stage("forward", classifier, IMAGES[:2])
    np.testing.assert_allclose(signals["logits"], expected, atol=0.02 * np.abs(expected).max())
    assert classifier.layers[-2].name == before_last
    assert len(classifier.layers) == 4

    spec = classifier.spec.stated()
    exported = load_classifier(export(module, torch.zeros(1, 3, 224, 224), tmp_path / "o", **spec))
    features = run_stage("forward", exported, IMAGES[:2])["actgraph"]
    assert features.any()
    np.testing.assert_allclose(features, signals["actgraph"], atol=0.01 * features.max())


def test_grey_weights_load_and_a_missing_normalisation_warns(tmp_path):
    path = models.write_safetensors(tmp_path / "m", timm.create_model("resnet10t", in_chans=1))
    classifier = load_classifier(path, Spec(architecture="timm:resnet10t"))
    assert classifier.input_shape.channels == 1
    assert '"mean": [0.449]' in classifier.warnings[0]


@pytest.mark.parametrize(
    ("architecture", "cause"),
    [
        ("timm:resnet19", 'no model "resnet19"'),
        ("torchvision:resnet19", 'no image classifier "resnet19"'),
        ("torchvision:resnet18", "names or shapes differ"),
    ],
)
def test_a_wrong_name_is_refused(tmp_path, architecture, cause):
    path = models.write_safetensors_classifier(tmp_path / "m")
    with pytest.raises(InputError, match=cause):
        load_classifier(path, Spec(architecture=architecture))
