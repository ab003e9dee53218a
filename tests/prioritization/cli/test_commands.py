import csv
import errno
import json
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from prioritization import loop
from prioritization.classifiers import hub
from prioritization.classifiers.loading import load_classifier
from prioritization.cli import main, scoring
from prioritization.ranking.methods import METHODS
from prioritization.signals import encoder_options, stages
from prioritization.signals.disk import DiskArray
from prioritization.signals.encoder import Encoder
from prioritization.signals.stages import run_stage
from tests.encoders import write_encoder
from tests.labelapp.features.classifiers.files import torchscript, with_own_spec
from tests.models import random_images, write_onnx_classifier
from tests.needs import ROOT
from tests.prioritization.images.files import encoded, zipped

CLASSES = ["cat", "dog", "=bird"]
IMAGES = random_images(60)


@pytest.fixture
def signals(tmp_path, monkeypatch):
    """Works in a folder that holds `model.onnx`, `spec.json` and `pool.npz`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.json").write_text(json.dumps({"classes": CLASSES}))
    np.savez("pool.npz", images=IMAGES)
    model = write_onnx_classifier(tmp_path / "model.onnx")
    return run_stage("forward", load_classifier(model), IMAGES)


def rank(*options, pool="pool.npz"):
    return rank_with_encoder("--no-second-opinion", *options, pool=pool)


def rank_with_encoder(*options, pool="pool.npz"):
    return main(["rank", "model.onnx", pool, "--out", "ranked.csv", *options])


def rows(folder):
    return list(csv.DictReader((folder / "ranked.csv").read_text().splitlines()))


@pytest.mark.parametrize("method", METHODS)
def test_every_image_is_ranked_with_its_own_prediction(signals, tmp_path, capsys, method):
    assert rank("--method", method) == 0
    ranked = rows(tmp_path)
    assert list(ranked[0]) == ["rank", "file_name", "predicted", "confidence", "score"]
    assert [int(row["rank"]) for row in ranked] == list(range(1, 61))
    order = [int(row["file_name"]) for row in ranked]
    assert sorted(order) == list(range(60))
    assert [int(row["predicted"]) for row in ranked] == signals["predicted"][order].tolist()
    confidence = [float(row["confidence"]) for row in ranked]
    np.testing.assert_allclose(confidence, signals["confidence"][order], rtol=1e-5)
    rises = np.diff([float(row["score"]) for row in ranked]) > 0
    assert rises.mean() <= (1 / 4 if method == "auto" else 0)  # for the picks out of turn
    assert "60/60" in capsys.readouterr().err


def test_rejected_files_are_listed_and_names_stay_text(signals, tmp_path, capsys):
    bird = IMAGES[signals["predicted"] == 2][0]
    zipped(tmp_path / "pool.zip", {"=a.png": encoded(bird), "b.png": b"broken"})
    assert rank("--spec", "spec.json", pool="pool.zip") == 0
    assert [(r["file_name"], r["predicted"]) for r in rows(tmp_path)] == [("'=a.png", "'=bird")]
    assert "Rejected b.png: The file is not an image" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["npz", "folders", "csv"])
def test_a_reference_set_in_any_form_trains_the_ranker(signals, tmp_path, capsys, kind):
    labels = np.where(signals["predicted"] == 0, 1, signals["predicted"])
    named = [(f"{index}.png", CLASSES[label]) for index, label in enumerate(labels)]
    if kind == "npz":
        with (tmp_path / "set").open("wb") as file:
            np.savez(file, images=IMAGES, labels=labels)
    elif kind == "folders":
        paths = [f"set/{label.upper()}/{name}" for name, label in named]
        zipped(tmp_path / "set", dict(zip(paths, map(encoded, IMAGES), strict=True)))
    else:
        files = {f"set/{index}.png": encoded(image) for index, image in enumerate(IMAGES)}
        zipped(tmp_path / "set", {**files, "set/labels.csv": "\n".join(map(",".join, named))})

    assert rank("--spec", "spec.json", "--method", "actgraph", "--reference", "set") == 0
    bugs = int((signals["predicted"] == 0).sum())
    output = capsys.readouterr()
    assert f"trained on 60 labels, {bugs} of them" in output.out
    assert "Rejected" not in output.err
    assert {row["predicted"] for row in rows(tmp_path)[:bugs]} == {"cat"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "best"], "no method 'best'"),
        (["--method", "prima", "--input-mutants", "0"], "from 1 to 1000"),
        (["--spec", "absent.json"], "There is no absent.json"),
        (["--spec", "model.onnx"], "not valid JSON"),
        (["--out", "absent/ranked.csv"], "Cannot write"),
        (["--out", "pool.npz"], "would overwrite"),
        (["--reference", "pool.npz"], "Reference set pool.npz: None of the images has a label"),
        (["--reference", "spec.json"], "neither a zip nor an npz"),
        (["--reference", "fish.zip"], "The folder of image fish/1.png: 'fish' is not a class"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(
    signals, tmp_path, capsys, options, cause
):
    zipped(tmp_path / "fish.zip", {"fish/1.png": encoded(IMAGES[0])})
    assert rank(*options) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "ranked.csv").exists()


def test_a_full_scratch_disk_is_named(signals, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(DiskArray, "_write", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
    assert rank() == 2
    assert "set TMPDIR" in capsys.readouterr().err
    assert not (tmp_path / "ranked.csv").exists()


def test_scoring_in_a_child_keeps_torch_out_of_the_parent(signals, tmp_path):
    rank()
    expected = rows(tmp_path)
    (tmp_path / "ranked.csv").unlink()
    program = (
        "import sys; from prioritization import cli\n"
        "cli.scoring._SCORE_IN_CHILD = True\n"
        "assert cli.main() == 0 and 'xgboost' in sys.modules and 'torch' not in sys.modules"
    )
    model, pool, out = (tmp_path / name for name in ("model.onnx", "pool.npz", "ranked.csv"))
    command = [sys.executable, "-c", program, "rank", model, pool, "--out", out]
    command.append("--no-second-opinion")
    subprocess.run(command, cwd=ROOT, check=True, timeout=120)
    assert rows(tmp_path) == expected


@pytest.fixture
def ranking(tmp_path, monkeypatch):
    """The default encoder is a small one, which embeds 20 images. Returns a spy on the ranking."""
    monkeypatch.setattr(scoring, "DEFAULT_ENCODER", write_encoder(tmp_path / "encoder"))
    monkeypatch.setattr(encoder_options, "DEFAULT_CPU_IMAGES", 20)
    monkeypatch.setattr(loop, "rank", Mock(wraps=loop.rank))
    return loop.rank


def test_a_cpu_embeds_the_most_useful_images_by_default(signals, ranking, tmp_path, capsys):
    files = {f"{n:02}.png": encoded(image) for n, image in enumerate(IMAGES)}
    zipped(tmp_path / "pool.zip", {"0.png": b"no image"} | files)
    np.savez("reference.npz", images=IMAGES[:30], labels=np.arange(30) % 3)
    options = ["--reference", "reference.npz", "--device", "cpu"]
    assert rank_with_encoder(*options, pool="pool.zip") == 0
    pool, (reference, _) = ranking.call_args.args[1], ranking.call_args.kwargs["reference"]
    useful = encoder_options.most_useful_first(pool["confidence"])[:20]
    expected = np.zeros((60, 16))
    expected[useful] = Encoder(scoring.DEFAULT_ENCODER).embed(IMAGES[useful])
    np.testing.assert_allclose(pool["embedding"][:], expected, atol=5e-3)
    assert reference["embedding"][:].any(axis=1).sum() == 20
    output = capsys.readouterr()
    assert output.err.count("Rejected") == 1
    assert "The second opinion is in." in output.out


def test_one_flag_embeds_every_image_and_the_other_none(signals, ranking, tmp_path):
    assert rank_with_encoder("--second-opinion") == 0
    assert ranking.call_args.args[1]["embedding"][:].any(axis=1).all()
    assert rank_with_encoder("--second-opinion", write_encoder(tmp_path / "other", width=8)) == 0
    assert ranking.call_args.args[1]["embedding"].shape == (60, 8)
    assert rank_with_encoder("--no-second-opinion") == 0
    assert "embedding" not in ranking.call_args.args[1]
    with pytest.raises(SystemExit):
        rank_with_encoder("--no-second-opinion", "--second-opinion")


@pytest.mark.parametrize("cause", ["could not be loaded", "NaN"])
def test_a_broken_encoder_costs_one_warning(signals, ranking, tmp_path, capsys, cause):
    rank()
    alone = rows(tmp_path)
    if cause == "NaN":
        (tmp_path / "encoder/preprocessor_config.json").write_text('{"image_std": [0, 0, 0]}')
    else:
        (tmp_path / "encoder/model.safetensors").unlink()
    assert rank_with_encoder() == 0
    assert rows(tmp_path) == alone
    output = capsys.readouterr()
    assert output.err.count("without the second opinion") == 1
    assert cause in output.err
    assert "The second opinion is missing." in output.out


def test_only_auto_takes_a_second_opinion(signals, capsys):
    assert rank_with_encoder("--method", "mcp") == 0
    assert "second opinion" not in "".join(capsys.readouterr())
    assert rank_with_encoder("--method", "mcp", "--second-opinion") == 0
    assert "Only Auto" in capsys.readouterr().err


def test_flags_replace_the_specs_mutant_counts(signals, tmp_path, monkeypatch):
    (tmp_path / "spec.json").write_text('{"input_mutants": 4, "model_mutants": 3}')
    spy = Mock(wraps=stages.mutant_signals)
    monkeypatch.setattr(stages, "mutant_signals", spy)
    assert rank("--spec", "spec.json", "--method", "prima", "--input-mutants", "2") == 0
    assert spy.call_args.kwargs == {"input_mutants": 2, "model_mutants": 3}


def test_a_models_own_class_names_are_written(signals, tmp_path):
    model = tmp_path / "model.onnx"
    model.write_bytes(with_own_spec(model.read_bytes(), classes=["x", "y", "z"]))
    assert rank("--method", "deepgini") == 0
    predicted = {int(row["file_name"]): row["predicted"] for row in rows(tmp_path)}
    assert predicted == dict(enumerate("xyz"[each] for each in signals["predicted"]))


def test_a_model_is_a_folder_or_a_hub_name_but_a_mistyped_file_is_neither(
    signals, tmp_path, monkeypatch, capsys
):
    (tmp_path / "folder").mkdir()
    (tmp_path / "spec.json").rename(tmp_path / "folder" / "spec.json")
    weights = (tmp_path / "model.onnx").rename(tmp_path / "folder" / "model.onnx")
    download = Mock(return_value=[weights])
    monkeypatch.setattr(hub, "download", download)
    options = ["pool.npz", "--out", "ranked.csv", "--method", "deepgini"]
    assert main(["rank", "folder", *options]) == 0
    assert "spec.json, beside the model, was not read" in capsys.readouterr().err
    assert main(["rank", "owner/net.a1", *options]) == 0
    assert main(["rank", "folder/modle.onnx", *options]) == 2
    assert "There is no folder/modle.onnx" in capsys.readouterr().err
    download.assert_called_once_with("owner/net.a1")
    assert main(["rank", "https://hf.co/owner/net/blob/v2/model.safetensors", *options]) == 0
    download.assert_called_with("owner/net@v2")


def test_a_format_with_code_needs_the_flag(signals, tmp_path, capsys):
    (tmp_path / "model.onnx").write_bytes(torchscript())
    (tmp_path / "spec.json").write_text('{"resize": [8, 8]}')
    options = ["--spec", "spec.json", "--method", "deepgini"]
    assert rank(*options) == 2
    assert "--allow-code" in capsys.readouterr().err
    assert rank(*options, "--allow-code") == 0
    assert len(rows(tmp_path)) == 60


def test_a_collapse_is_warned_of(signals, tmp_path, capsys):
    assert rank("--method", "deepgini") == 0
    assert "of the predictions" not in capsys.readouterr().err
    (tmp_path / "spec.json").write_text('{"scale": 1e20}')
    assert rank("--method", "deepgini", "--spec", "spec.json") == 0
    assert "Warning: 100% of the predictions" in capsys.readouterr().err
    assert main(["check", "model.onnx", "pool.npz", "--spec", "spec.json"]) == 0
    report = capsys.readouterr().out
    assert "Warning: 100% of the predictions" in report
    assert "labels have yet to confirm it" in report


def test_check_recommends_the_preset_that_the_labels_fit(signals, tmp_path, capsys):
    np.savez("pool.npz", images=IMAGES, labels=signals["predicted"])
    (tmp_path / "spec.json").write_text('{"scale": 1e20}')
    command = ["check", "model.onnx", "pool.npz", "--spec", "spec.json", "--images", "50"]
    assert main(command) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "50 images drawn at random, 50 of them with a class."
    assert lines[3].split()[:2] == ["0-1", "100.0%"]
    verdict, keys = lines[-1].split(" Put in the spec: ")
    assert verdict == "Recommended: 0-1."

    (tmp_path / "spec.json").write_text(keys)
    assert main(command) == 0
    assert "No preset is clearly better" in capsys.readouterr().out


def test_check_says_what_it_could_not_use_and_which_labels_it_needs(signals, capsys):
    assert main(["check", "model.onnx", "pool.npz", "--images", "30"]) == 0
    *_, unused, wanted, verdict = capsys.readouterr().out.splitlines()
    assert unused.startswith("Not used: the spread of classes (it takes 50 images)")
    assert wanted.startswith("To decide, give the pool labels for these images")
    assert verdict.startswith("Not checked:")


def test_check_suggests_the_order_of_the_classes(signals, capsys):
    np.savez("pool.npz", images=IMAGES, labels=(signals["predicted"] + 1) % 3)
    assert main(["check", "model.onnx", "pool.npz", "--spec", "spec.json"]) == 0
    assert '{"classes": ["dog", "=bird", "cat"]}' in capsys.readouterr().out
