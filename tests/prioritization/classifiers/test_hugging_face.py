"""Small generated repositories, against transformers' own results."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file

from prioritization.classifiers import hub
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.presets import presets_for
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.signals.stages import run_stage
from tests import models
from tests.prioritization.classifiers.pretrained import assert_gives_autos_signals

IMAGES = [
    np.asarray(Image.fromarray(image).resize(size))
    for image, size in zip(models.random_images(2, channels=3), [(71, 50), (45, 64)], strict=True)
]
NAMES = {0: "crane", 1: "Cat", 2: "crane"}
VIT = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 12}
SMALL = {"hidden_sizes": [8, 12], "depths": [1, 1]}
FAMILIES = {
    "resnet": (SMALL | {"embedding_size": 4}, "ConvNext", {"size": 32, "crop_pct": 0.8}),
    "convnext": (SMALL | {"num_stages": 2}, "ConvNext", {"size": 384}),
    "vit": (VIT | {"image_size": 32}, "ViT", {"size": 32}),
    "mobilenet_v2": (
        {"depth_multiplier": 0.1},
        "MobileNetV2",
        {"size": {"shortest_edge": 37}, "crop_size": 32},
    ),
}


def write_repository(folder, family="vit", builder="AutoModelForImageClassification", **saving):
    options, processor, settings = FAMILIES[family]
    config = transformers.AutoConfig.for_model(family, id2label=NAMES, **options)
    model = models.randomised(getattr(transformers, builder).from_config(config))
    model.save_pretrained(folder, **saving)
    settings = settings | {"image_processor_type": f"{processor}ImageProcessor"}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return model


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_zipped_repository_gives_its_librarys_results(tmp_path, family):
    model = write_repository(tmp_path / "repository", family, max_shard_size="20KB")
    processor = transformers.AutoImageProcessor.from_pretrained(tmp_path / "repository")
    expected = model(**processor(IMAGES, return_tensors="pt")).logits.detach().numpy()

    classifier = load_classifier(shutil.make_archive(tmp_path / "m", "zip", tmp_path, "repository"))
    signals = run_stage("forward", classifier, IMAGES)
    np.testing.assert_allclose(signals["logits"], expected, atol=0.01 * np.abs(expected).max())
    assert classifier.describe()["spec"]["classes"] == ["crane (0)", "Cat", "crane (2)"]
    assert classifier.warnings == []
    assert len(classifier.layers) == 4
    assert signals["actgraph"].any()
    if family in ("resnet", "vit"):
        assert_gives_autos_signals(classifier, IMAGES, signals["logits"])


def test_sharded_bin_weights_load_from_a_folder_and_from_a_hub_revision(tmp_path, monkeypatch):
    folder = tmp_path / "repository"
    write_repository(folder, max_shard_size="20KB")
    whole = load_classifier(folder)
    for path in folder.glob("model-*.safetensors"):
        torch.save(load_file(path), shard := folder / f"pytorch_{path.stem}.bin")
        path.unlink()

    def snapshot_download(name, revision, allow_patterns):
        assert (name, revision) == ("owner/net", "v2")
        (tmp_path / "cache").mkdir(exist_ok=True)
        for path in (x for pattern in allow_patterns for x in folder.glob(pattern)):
            shutil.copy(path, tmp_path / "cache")
        return tmp_path / "cache"

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    hub.download_zip("hf.co/owner/net/tree/v2", tmp_path / "m.zip")
    pixels = whole.preprocess(IMAGES)
    for source in (folder, tmp_path / "m.zip"):
        assert torch.equal(load_classifier(source).logits(pixels), whole.logits(pixels))

    torch.save(torch.nn.ReLU(), shard)
    with pytest.raises(InputError, match="can run code"):
        load_classifier(folder, allow_code=True)
    shard.unlink()
    with pytest.raises(InputError, match=r"saved in \d files"):
        load_classifier(folder)


def test_a_model_that_cannot_be_traced_still_has_mutants(tmp_path):
    write_repository(tmp_path)
    classifier = load_classifier(tmp_path)
    pixels = classifier.preprocess(IMAGES)
    before = classifier.logits(pixels)
    shifted = classifier.edited(lambda layers: np.add(layers[-1].bias, 1, out=layers[-1].bias))
    torch.testing.assert_close(shifted(pixels), before + 1)
    torch.testing.assert_close(classifier.logits(pixels), before)


def test_a_spec_that_contradicts_the_config_wins_with_a_warning(tmp_path):
    write_repository(tmp_path)
    spec = presets_for(3)["0-1"].applied_to(Spec(classes=("cat", "a", "b")))
    classifier = load_classifier(tmp_path, spec)
    assert (classifier.spec.mean, classifier.spec.resize) == ((0,), (32, 32))
    assert "own preprocessing" in classifier.warnings[0]
    assert '"cat" as output 0' in classifier.warnings[1]


def test_preprocessing_that_the_config_does_not_state_warns(tmp_path):
    write_repository(tmp_path)
    processor = tmp_path / "preprocessor_config.json"
    size = {"height": 32, "width": 32}
    edit(processor, image_processor_type="EfficientNetImageProcessor", size=size, include_top=True)
    assert "does not fully state" in load_classifier(tmp_path).warnings[0]
    processor.unlink()
    assert "without its preprocessor_config.json" in load_classifier(tmp_path).warnings[0]


def test_an_encoder_without_a_trained_head_is_refused(tmp_path):
    write_repository(tmp_path, builder="AutoModel")
    with pytest.raises(InputError, match=r"lack classifier\.bias"):
        load_classifier(tmp_path)


def test_a_repositorys_own_code_is_never_run(tmp_path):
    write_repository(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.A", "AutoModelForImageClassification": "own.B"}
    edit(tmp_path / "config.json", auto_map=classes)
    edit(tmp_path / "preprocessor_config.json", auto_map={"AutoImageProcessor": "own.C"})
    assert load_classifier(tmp_path, allow_code=True).class_count == 3
    edit(tmp_path / "config.json", model_type="own")
    with pytest.raises(InputError, match="own code is never run"):
        load_classifier(tmp_path, allow_code=True)
    assert not (tmp_path / "ran").exists()


def test_a_processor_nested_in_another_is_read(tmp_path):
    write_repository(tmp_path)
    expected, alone = load_classifier(tmp_path).spec, tmp_path / "preprocessor_config.json"
    (tmp_path / "processor_config.json").write_text(f'{{"image_processor": {alone.read_text()}}}')
    alone.unlink()
    assert load_classifier(tmp_path).spec == expected


def test_a_config_can_say_that_its_model_is_multi_label(tmp_path):
    write_repository(tmp_path)
    edit(tmp_path / "config.json", problem_type="multi_label_classification")
    with pytest.raises(InputError, match="multi-label"):
        load_classifier(tmp_path)
    assert load_classifier(tmp_path, Spec(single_label=True)).class_count == 3
