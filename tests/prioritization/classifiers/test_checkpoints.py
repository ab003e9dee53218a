"""A trainer's checkpoint gives its network, whatever lies beside it, and none of that runs."""

import argparse
import collections
import datetime
import enum
import functools
import pathlib

import numpy as np
import pytest
import torch
from torch import nn

from prioritization.classifiers.formats import Format, model_format
from prioritization.classifiers.loading import load_classifier
from prioritization.errors import InputError
from tests.prioritization.classifiers.test_torch_files import MODULE, assert_is_the_module, prefixed

NAMES = ["dog", "cat", "bird"]


class AttributeDict(dict): ...


class Schedule(list): ...


class Stage(enum.Enum):
    FIT = "fit"


class Node:
    """Saved as OmegaConf's containers and values are."""

    def __init__(self, **state):
        self.__dict__.update(state, _metadata=(dict, list, int, str), _parent=self)


class Trap:
    def __reduce__(self):
        return fail, ()


def fail():
    raise AssertionError("The file's code ran.")


def checkpoint(path, tensors, arguments=None, **options):
    entries = {"pytorch-lightning_version": "2.4.0", "hyper_parameters": arguments}
    torch.save(entries | {"state_dict": tensors}, path, **options)
    return path


@pytest.mark.parametrize("zipped", [True, False])
def test_any_hyperparameters_are_passed_over(tmp_path, zipped):
    arguments = AttributeDict(
        folders={pathlib.PureWindowsPath("C:/data"): pathlib.Path("data"), Stage.FIT: {1, 2}},
        numbers=[np.float32(1), np.ones((2, 2)), range(3), collections.deque([1])],
        more=[collections.defaultdict(list, a=[1]), Schedule([1]), datetime.timedelta(1), Trap()],
        optimizer=functools.partial(torch.optim.Adam, lr=0.1),
    )
    if zipped:  # Before torch 1.6, a module was saved with its source code.
        arguments |= {"model": MODULE, "loss": nn.CrossEntropyLoss(torch.ones(3))}
    options = {"_use_new_zipfile_serialization": zipped}
    path = checkpoint(tmp_path / "m", prefixed("model."), arguments, **options)
    assert model_format(path) is Format.STATE_DICT
    assert_is_the_module(load_classifier(path))


@pytest.mark.parametrize(
    "arguments",
    [
        AttributeDict(class_names=NAMES),
        argparse.Namespace(classes=np.array(NAMES)),
        {"classes": np.array(NAMES, object)},
        {"class_to_idx": {np.str_(name): np.int64(n) for n, name in enumerate(NAMES)}},
        Node(_content={"classes": Node(_content=[Node(_val=name) for name in NAMES])}),
    ],
)
def test_hyperparameters_name_the_outputs(tmp_path, arguments):
    path = checkpoint(tmp_path / "m", prefixed("model."), arguments)
    assert load_classifier(path).spec.classes == tuple(NAMES)


@pytest.mark.parametrize(
    ("holder", "others"),
    [
        ("model.", {"criterion.weight": torch.ones(3)}),
        ("backbone.", {"xent.weight": torch.ones(3), "class_weights": torch.ones(3)}),
        ("net.module.", {"val_acc.tp": torch.ones(3).long(), "cm.confmat": torch.ones(3, 3)}),
        ("classifier.model.", {"val_auroc.preds": [], "loss_fn.alpha": torch.ones(1)}),
        ("net.", {"focal.alpha": torch.ones(3), "weights": torch.ones(3)}),
        ("model.", prefixed("model_ema.")),
        ("", {"loss.weight": torch.ones(3)}),
    ],
)
def test_the_network_is_found_among_losses_and_metrics(tmp_path, holder, others):
    assert_is_the_module(load_classifier(checkpoint(tmp_path / "m", prefixed(holder) | others)))


def test_a_tensor_that_may_change_predictions_is_not_left_out(tmp_path):
    path = checkpoint(tmp_path / "m", prefixed("model.") | {"normalize.mean": torch.ones(1)})
    with pytest.raises(InputError, match=r"normalize\.mean"):
        load_classifier(path)


def test_a_loss_for_several_labels_is_mentioned(tmp_path):
    path = checkpoint(tmp_path / "m", prefixed("model.") | {"bce.pos_weight": torch.ones(3)})
    assert "multi-label" in str(load_classifier(path).warnings)
