"""Reduced decodes. To be quick, a picture of 64 pixels counts as a photograph here."""

import io
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from prioritization.classifiers.architectures import LeNet5
from prioritization.classifiers.preprocessing import InputShape, fit_images
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.images.decoding import decode_image, decode_picture
from prioritization.signals import kept_pixels, photographs
from prioritization.signals.encoder import Encoder
from prioritization.signals.kept_pixels import KEPT
from prioritization.signals.stages import run_stage, run_stages
from tests import models
from tests.encoders import write_encoder

SHAPE = InputShape(8, 8, 1)


@pytest.fixture(autouse=True)
def decodes(monkeypatch):
    """How often each file was decoded in full, and at reduced size."""
    counts = {"full": Counter(), "reduced": Counter()}

    def counted(data, limits, at_least=None):
        counts["reduced" if at_least else "full"][data] += 1
        return decode_picture(data, limits, at_least=at_least)

    monkeypatch.setattr(photographs, "decode_picture", counted)
    monkeypatch.setattr(photographs, "_LEAST_SIDE", 16)
    monkeypatch.setattr(photographs, "_LEAST_BYTES", 0)
    KEPT.clear()
    return counts


def photograph(seed, kind="JPEG", orientation=1, size=(139, 105)):
    chance, tags, file = np.random.default_rng(seed), Image.Exif(), io.BytesIO()
    tags[ExifTags.Base.Orientation] = orientation
    coarse = Image.fromarray(chance.integers(40, 215, (6, 8, 3), np.uint8))
    pixels = np.asarray(coarse.resize(size)) + chance.normal(0, 10, (*size[::-1], 1))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, kind, exif=tags)
    return file.getvalue()


FILES = [photograph(seed) for seed in range(400)]
PICTURES = [decode_image(data) for data in FILES]


def undecided_model(seed=0, **spec):
    """Its classes are equally common, so that many calls are close."""
    module = models.randomised(LeNet5(1, (4, 6, 16, 12, 3), side=8), seed)
    pixels = torch.from_numpy(fit_images(PICTURES, SHAPE, Spec())).permute(0, 3, 1, 2)
    with torch.no_grad():
        module.f3.bias -= module(pixels / 255).mean(dim=0)
    return TorchClassifier(module, SHAPE, Spec.parse(spec), torch.device("cpu"))


@pytest.mark.parametrize(("stage", "seed"), [("predicted", 0), ("forward", 1), ("sketch", 2)])
def test_predictions_are_those_of_the_full_decode(stage, seed, decodes):
    classifier = undecided_model(seed)
    full = run_stage(stage, classifier, PICTURES)["predicted"]
    unguarded = classifier.logits(photographs.Fitter(classifier).reduced(FILES)[0]).argmax(dim=1)
    assert (unguarded.numpy() != full).any()

    counts = []
    groups = [FILES[:150], FILES[150:]]
    scored = run_stages([stage], classifier, groups, on_scored=counts.append)
    np.testing.assert_array_equal(scored["predicted"], full)
    assert sum(counts) == len(FILES)
    assert len(decodes["full"]) < len(FILES)


def test_one_decode_serves_every_stage_and_the_encoder(decodes, tmp_path):
    classifier, files = undecided_model(), FILES[:40]
    run_stages(["probes"], classifier, [files], run_stages(["sketch"], classifier, [files]))
    photographs.Fitter(classifier).best_known(files)
    write_encoder(tmp_path)
    encoder = Encoder(str(tmp_path))
    assert encoder.embed_files(files).shape == (40, encoder.width)
    assert decodes["reduced"] == Counter(files)
    assert set(decodes["full"].values()) == {1}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_reduced_decode_shows_the_same_crop_whichever_way_the_file_is_turned(orientation):
    classifier = undecided_model(resize=9, crop=8)
    fitter, files = photographs.Fitter(classifier), [photograph(0, orientation=orientation)]
    reduced, [risks] = fitter.reduced(files)
    assert risks is not None
    assert (reduced.int() - fitter.exact(files).int()).abs().max() <= 3


@pytest.mark.parametrize("spec", [{"resample": "nearest"}, {"crop": 8}])
def test_a_model_that_sees_single_pixels_gets_the_full_decode(spec, decodes):
    classifier = undecided_model(**spec)
    scored = run_stages(["forward"], classifier, [FILES[:5]])
    np.testing.assert_allclose(
        scored["logits"], run_stage("forward", classifier, PICTURES[:5])["logits"], atol=1e-5
    )
    assert not decodes["reduced"]


def test_other_files_among_photographs_stay_exact_and_in_order():
    small, png = photograph(1, size=(20, 20)), photograph(2, "PNG")
    groups, classifier = [[small], [png, FILES[0], small], [small]], undecided_model()
    pictures = [decode_image(data) for group in groups for data in group]
    np.testing.assert_allclose(
        run_stages(["forward"], classifier, groups)["logits"],
        run_stage("forward", classifier, pictures)["logits"],
        atol=1e-5,
    )


def test_kept_pixels_start_again_when_they_fill_their_room(monkeypatch):
    monkeypatch.setattr(kept_pixels, "_MOST_BYTES", 2500)
    for key in range(3):
        KEPT.put(key, np.full(1000, key, np.uint8))
    assert KEPT.get(0) is None
    assert KEPT.get(2).tolist() == [2] * 1000
