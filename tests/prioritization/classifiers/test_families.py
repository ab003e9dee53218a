"""timm's and torchvision's models, without either library. scripts/check-timm compares them all."""

import gzip
import json
import sys

import pytest
import torch
from safetensors.torch import save_file

from prioritization.classifiers.families import catalogue
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from tests.prioritization.classifiers import pretrained, random_weights

RECORDED = json.loads(gzip.decompress(random_weights.RECORDED.read_bytes()))
SMALL = "torchvision:mobilenet_v3_small"


@pytest.fixture(autouse=True)
def without_the_libraries(monkeypatch):
    for library in ("timm", "torchvision"):
        monkeypatch.setitem(sys.modules, library, None)


def weights_of(architecture):
    return random_weights.tensors(RECORDED[architecture]["shapes"])


def load(tmp_path, tensors, **spec):
    save_file(tensors, tmp_path / "model.safetensors")
    return load_classifier(tmp_path, Spec(**spec), device="cpu")


@pytest.mark.parametrize("architecture", RECORDED)
def test_a_built_in_model_gives_the_logits_that_its_library_gave(architecture):
    images = random_weights.images_for(architecture)
    module = catalogue.build(architecture, weights_of(architecture))
    logits = random_weights.with_fitted_norms(module, images)(images)
    expected = torch.tensor(RECORDED[architecture]["logits"])
    spread = (expected[0] - expected[1]).abs().max()
    torch.testing.assert_close(logits, expected, rtol=0, atol=5e-3 * spread)


def test_a_timm_model_on_the_hub_brings_its_classes_and_preprocessing():
    classifier = load_classifier(pretrained.hub_folder("timm/resnet18.a1_in1k"), device="cpu")
    chances = classifier.logits(classifier.preprocess(pretrained.photographs()[:2])).softmax(1)
    names = ["Egyptian cat", "espresso"]  # These and the chances are timm's own.
    assert [classifier.spec.classes[each] for each in chances.argmax(1)] == names
    assert chances.amax(1).tolist() == pytest.approx([0.9614, 0.9986], abs=1e-3)
    assert (len(classifier.layers), classifier.warnings) == (4, [])


def test_bare_weights_are_recognised_and_say_what_was_assumed(tmp_path):
    classifier = load(tmp_path, weights_of(SMALL))
    spec = classifier.spec
    assert (spec.architecture, spec.resize, spec.crop) == (SMALL, 256, (224, 224))
    assert (spec.mean, classifier.class_count) == ((0.485, 0.456, 0.406), 7)
    assert '"mean": [0.485, 0.456, 0.406]' in classifier.warnings[0]
    assert {"architecture", "mean", "resize"} <= classifier.assumed_keys


def test_a_given_normalisation_is_not_mixed_with_the_usual_one(tmp_path):
    classifier = load(tmp_path, weights_of(SMALL), architecture=SMALL, scale=1, resize=32)
    spec = classifier.spec
    assert (spec.mean, spec.std, spec.crop, classifier.warnings) == ((0,), (1,), None, [])


def test_grey_weights_with_a_head_after_dropout_load(tmp_path):
    tensors = {k.replace("fc.", "fc.1."): x for k, x in weights_of("timm:resnet10t").items()}
    tensors["conv1.0.weight"] = tensors["conv1.0.weight"][:, :1].clone()
    classifier = load(tmp_path, tensors, resize=32)
    assert (classifier.input_shape.channels, classifier.spec.mean) == (1, (0.449,))


def test_the_published_densenet_file_keeps_older_names():
    tensors = weights_of("torchvision:densenet121")
    older = {
        k.replace("norm1.", "norm.1.").replace("conv2.", "conv.2."): x for k, x in tensors.items()
    }
    assert catalogue.recognised(older) == ["torchvision:densenet121"]


def test_weights_that_fit_two_models_or_another_are_refused(tmp_path):
    with pytest.raises(InputError, match="fit timm:efficientnet_b0 and timm:tf_efficientnet_b0"):
        load(tmp_path, weights_of("timm:tf_efficientnet_b0"))
    with pytest.raises(InputError, match=f"they fit {SMALL}"):
        load(tmp_path, weights_of(SMALL), architecture="torchvision:resnet18")


def test_a_head_of_several_layers_is_refused(tmp_path):
    tensors = weights_of(SMALL) | {"classifier.5.weight": torch.ones(2, 7)}
    with pytest.raises(InputError, match=r'"classifier\.5\.weight" is not part of it'):
        load(tmp_path, tensors)


def test_a_config_that_changes_the_model_is_not_run_as_the_usual_one(tmp_path):
    settings = {"input_size": [3, 32, 32], "mean": [0.5], "std": [0.5]}
    config = {"architecture": "resnet10t", "global_pool": "max", "pretrained_cfg": settings}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="with its own global_pool is not built in"):
        load(tmp_path, weights_of("timm:resnet10t"))


def test_a_stored_spec_keeps_its_preprocessing_though_more_is_now_assumed(tmp_path):
    stored = {"architecture": SMALL, "resize": 256, "crop": [224, 224], "resample": "bilinear"}
    stored = Spec(**stored).to_dict()  # With the mean and std that were the default.
    save_file(weights_of(SMALL), tmp_path / "model.safetensors")
    classifier = load_classifier(tmp_path, Spec.parse(stored), device="cpu", spec_is_complete=True)
    assert (stored["mean"], stored["std"]) == ([0], [1])
    assert classifier.spec.to_dict() == stored
