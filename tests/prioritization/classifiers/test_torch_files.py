"""Checkpoints load without running anything, and files that carry code only when allowed."""

import argparse
import io
import shutil
import sys
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

from prioritization.classifiers.architectures import LeNet5
from prioritization.classifiers.formats import Format, model_format
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from tests import models

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

MODULE = models.randomised(LeNet5(1, (4, 6, 16, 12, 3)))
WEIGHTS = MODULE.state_dict()
IMAGES = models.random_images(3, side=28)
X = torch.tensor(IMAGES)[:, None] / 255
SIZED = Spec(resize=28)


def prefixed(prefix):
    return {prefix + name: tensor for name, tensor in WEIGHTS.items()}


def assert_is_the_module(classifier):
    found = classifier.logits(classifier.preprocess(IMAGES)).cpu()
    np.testing.assert_allclose(found, MODULE(X).detach(), atol=1e-4)
    assert len(classifier.layers) == 4
    assert classifier.warnings == []


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "saved",
    [
        WEIGHTS,
        prefixed("module._orig_mod."),
        {"state_dict": prefixed("model."), "ema": {"w": torch.ones(1)}, "epoch": 3},
        {
            "weights": WEIGHTS,
            "optimizer": torch.optim.Adam(MODULE.parameters()).state_dict(),
            "best": np.float64(0.9),
            "args": argparse.Namespace(rate=0.1, device=torch.device("cpu")),
        },
    ],
    ids=["bare", "wrapped", "lightning", "training script"],
)
def test_a_state_dict_is_found_and_carries_no_code(tmp_path, saved, zipped):
    torch.save(saved, tmp_path / "m", _use_new_zipfile_serialization=zipped)
    assert model_format(tmp_path / "m") is Format.STATE_DICT
    assert_is_the_module(load_classifier(tmp_path / "m"))


@pytest.mark.parametrize(
    ("entries", "classes"),
    [
        ({"class_to_idx": {"cat": 1, "dog": 2, "bird": 0}}, ("bird", "cat", "dog")),
        ({"idx_to_class": {1: "cat", 2: "dog", 0: "bird"}}, ("bird", "cat", "dog")),
        ({"classes": 3, "class_names": ["bird", "cat", "dog"]}, ("bird", "cat", "dog")),
        ({"classes": [0, 1, 2], "names": {"run": "first", "host": "lab"}}, None),
    ],
)
def test_a_checkpoint_names_its_outputs(tmp_path, entries, classes):
    torch.save({"model": WEIGHTS, **entries}, tmp_path / "m")
    assert load_classifier(tmp_path / "m").spec.classes == classes


@pytest.mark.parametrize(
    ("saved", "cause"),
    [({"student": WEIGHTS, "teacher": WEIGHTS}, "student, teacher"), ([1], "no state dict")],
)
def test_a_checkpoint_needs_one_state_dict(tmp_path, saved, cause):
    torch.save(saved, tmp_path / "m")
    with pytest.raises(InputError, match=cause):
        load_classifier(tmp_path / "m")


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("kept", [0.02, 0.9])
def test_a_truncated_checkpoint_is_refused(tmp_path, zipped, kept):
    torch.save(WEIGHTS, path := tmp_path / "m", _use_new_zipfile_serialization=zipped)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match="cut short"):
        load_classifier(path)


@pytest.mark.parametrize(
    ("kind", "save"),
    [
        (Format.PICKLED_MODULE, lambda path: torch.save(nn.DataParallel(MODULE).cpu(), path)),
        (Format.PICKLED_MODULE, lambda path: torch.save({"net": WEIGHTS, "log": print}, path)),
        (Format.TORCHSCRIPT, lambda path: torch.jit.script(MODULE).save(path)),
        (Format.TORCHSCRIPT, lambda path: torch.jit.trace(MODULE, X).save(path)),
        (
            Format.EXPORTED_PROGRAM,
            lambda path: torch.export.save(torch.export.export(MODULE, (X[:2],)), path),
        ),
    ],
    ids=["module", "other objects", "scripted", "traced", "pt2"],
)
def test_a_file_with_code_loads_only_when_allowed(tmp_path, kind, save):
    save(path := tmp_path / "m.pt2")
    upload = io.BytesIO(path.read_bytes())
    assert model_format(upload) is kind
    assert kind.carries_code
    assert upload.tell() == 0
    with pytest.raises(InputError, match="can run code"):
        load_classifier(path, SIZED)
    assert_is_the_module(load_classifier(path, SIZED, allow_code=True))


class Marker:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture
def marked(tmp_path):
    (tmp_path / "upload").mkdir()
    torch.save({"net": WEIGHTS, "x": Marker(tmp_path / "ran")}, tmp_path / "upload" / "m.pt")
    yield tmp_path / "upload" / "m.pt"
    assert not (tmp_path / "ran").exists()


def test_code_mistaken_for_weights_is_still_not_run(marked, monkeypatch):
    monkeypatch.setattr(
        "prioritization.classifiers.formats._pickle_format", lambda *_: Format.STATE_DICT
    )
    assert_is_the_module(load_classifier(marked, allow_code=True))
    assert not (marked.parent.parent / "ran").exists()


def test_code_inside_a_zipped_folder_is_never_run(tmp_path, marked):
    zipped = shutil.make_archive(tmp_path / "zipped", "zip", marked.parent)
    with pytest.raises(InputError, match="can run code"):
        load_classifier(zipped, allow_code=True)


def test_an_archives_paths_stay_inside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.write(models.write_onnx_classifier(tmp_path / "m.onnx"), "m.onnx")
        archive.writestr(zipfile.ZipInfo(str(tmp_path / "stray")), "text")
    load_classifier(tmp_path / "m.zip")
    assert not (tmp_path / "stray").exists()


@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_a_model_that_is_not_built_in_says_how_to_get_its_library(tmp_path, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    path = models.write_safetensors(tmp_path / "m", MODULE)
    with pytest.raises(InputError, match=rf"{library} cannot be imported.*requirements-timm"):
        load_classifier(path, Spec(architecture=f"{library}:swin_t"))
