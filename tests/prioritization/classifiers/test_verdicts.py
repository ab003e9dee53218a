"""The preprocessing check's verdict, from clues and from labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from prioritization.classifiers.batch_norms import moments_reader
from prioritization.classifiers.evidence import Evidence, Trial
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.preprocessing import InputShape
from prioritization.classifiers.presets import CURRENT, presets_for
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.classifiers.trials import try_presets
from prioritization.classifiers.verdicts import State, judge
from prioritization.labels import UNLABELLED
from tests import models
from tests.prioritization.classifiers.test_real_models import labelled_images, load

ROWS = np.arange(300)


def unlabelled(classifier, images):
    trial = try_presets(classifier, [images[:10], images[10:]])
    stored = Trial.from_json(json.loads(json.dumps(trial.to_json(), allow_nan=False)))
    labels, classes = np.full(len(images), UNLABELLED), classifier.class_count
    return Evidence.of(stored, None, labels, labels == 0, class_count=classes)


def made_up(accuracies, scores, classes=10):
    """Each preset errs on images of its own. Returns the evidence, and the true labels."""
    truth, chance = ROWS % classes, np.random.default_rng(0)
    predictions = np.stack([(truth + (chance.random(300) > x)) % classes for x in accuracies])
    names, labels = [CURRENT, "one", "other"][: len(scores)], np.full(300, UNLABELLED)
    evidence = Evidence(
        names, classes, predictions, 300, np.array(scores), ["spread"], labels, ROWS < 0
    )
    return evidence, truth


def labelled(evidence, truth, rows, *, is_fair=True):
    given = np.isin(np.arange(len(truth)), rows)
    return replace(evidence, labels=np.where(given, truth, UNLABELLED), is_fair=given & is_fair)


def settled(evidence, truth):
    asked, verdict = [], judge(evidence)
    while verdict.deciding:
        asked += verdict.deciding
        verdict = judge(labelled(evidence, truth, asked))
    return verdict


@pytest.mark.parametrize("preset", [None, "0-1", "0-255", "-1 to 1", "ImageNet, BGR"])
def test_a_real_model_is_judged_without_labels(shared_data, preset):
    right = load(shared_data, "cifar_base_kw.onnx").spec  # Its normalisation is not a preset.
    spec = presets_for(3)[preset].applied_to(right) if preset else right
    classifier = load_classifier(shared_data / "models" / "cifar_base_kw.onnx", spec)
    images, truth = (each[:384] for each in labelled_images(shared_data, "cifar10"))
    evidence = unlabelled(classifier, images)
    assert (judge(evidence).state == State.WRONG) == bool(preset)
    assert judge(evidence).recommended is None
    assert settled(evidence, truth).recommended == (preset and "ImageNet")


def test_a_pool_of_one_class_is_no_fault_unless_its_labels_say_so(shared_data):
    images, truth = labelled_images(shared_data, "mnist")
    evidence = unlabelled(load(shared_data, "mnist-net_256x2.onnx"), images[truth == 7][:200])
    verdict = judge(evidence)
    assert (verdict.state, verdict.pool_may_be_one_class) == (State.UNDECIDED, True)
    assert settled(evidence, np.full(200, 7)).state == State.PASSED
    assert not settled(evidence, np.arange(200) % 10).pool_may_be_one_class


def test_two_presets_that_the_clues_cannot_part_are_parted_by_labels():
    evidence, truth = made_up([0.4, 0.85, 0.95], [0, 10.5, 10])
    verdict = judge(evidence)
    assert (verdict.leader, verdict.rivals[0], verdict.recommended) == ("one", "other", None)
    assert settled(evidence, truth).recommended == "other"


def test_labels_overrule_clues_that_mislead():
    evidence, truth = made_up([0.9, 0.6], [0, 100])
    assert judge(evidence).state == State.WRONG
    assert settled(evidence, truth).state == State.PASSED


@pytest.mark.parametrize(("classes", "scores"), [(10, [0, 0]), (2, [0, 100])])
def test_the_specs_own_mistakes_do_not_bring_in_a_worse_preset(classes, scores):
    evidence, truth = made_up([0.9, 0.8], scores, classes)
    mistakes = np.flatnonzero(evidence.predictions[0] != truth)
    assert judge(labelled(evidence, truth, mistakes, is_fair=False)).recommended is None


def test_a_pool_that_a_queue_labelled_whole_needs_no_more_labels():
    evidence, truth = made_up([0.5, 0.9], [0, 0])
    assert judge(labelled(evidence, truth, ROWS, is_fair=False)).recommended == "one"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("exported", [False, True])
def test_batch_norms_tell_the_normalisation_that_they_were_fitted_to(tmp_path, exported):
    images = models.random_images(64)
    torch.manual_seed(0)
    norm = nn.BatchNorm2d(4, momentum=1)
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), norm, nn.Flatten(), nn.Linear(144, 3))
    module(torch.from_numpy(images)[:, None] / 127.5 - 1)
    classifier = TorchClassifier(module, InputShape(8, 8, 1), Spec(), torch.device("cpu"))
    if exported:
        torch.onnx.export(module, (torch.zeros(1, 1, 8, 8),), tmp_path / "m.onnx", dynamo=False)
        classifier = load_classifier(tmp_path / "m.onnx")
    sums = try_presets(classifier, [images]).clue_sums
    assert min(sums, key=lambda name: sums[name]["batch_norm_mismatch"]) == "-1 to 1"


def test_a_model_without_batch_norms_has_no_moments(tmp_path):
    classifier = load_classifier(models.write_onnx_classifier(tmp_path / "m"))
    assert moments_reader(classifier)(classifier.preprocess(models.random_images(2))).size == 0
