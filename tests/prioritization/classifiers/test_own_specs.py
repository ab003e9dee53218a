"""What a model's files say of it is used, as the tools that people train with save it."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx.helper import make_node

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.multi_label import FIGURES_DO_NOT_APPLY
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from tests.prioritization.classifiers.test_onnx_backend import (
    IMAGES,
    LOGITS,
    PLANES,
    WEIGHT,
    linear,
    logits_of,
)

FORMAT, RANGE = "Image.BitmapPixelFormat", "Image.NominalPixelRange"
NAMES = ("dog", "guinea pig", "café")
SIGMOID = [make_node("Sigmoid", ["z"], ["y"])]


def described(path, metadata):
    model = onnx.load(path, format="protobuf")
    onnx.helper.set_model_props(model, metadata)
    path.write_bytes(model.SerializeToString())
    return path


def zipped(tmp_path, files):
    (folder := tmp_path / "export" / "top").mkdir(parents=True)
    linear(folder).rename(folder / "model.onnx")
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return shutil.make_archive(tmp_path / "m", "zip", folder.parent)


@pytest.mark.parametrize(
    ("metadata", "values"),
    [
        ({FORMAT: "Bgr8", RANGE: "NominalRange_0_255"}, PLANES[:, ::-1] * 255),
        ({FORMAT: "BGRA8"}, PLANES[:, ::-1] * 255),
        ({FORMAT.lower(): "rgb8", RANGE.upper(): "normalized_1_1"}, PLANES * 2 - 1),
        ({FORMAT: "Rgb8", RANGE: "Normalized_0_1"}, PLANES),
        ({RANGE: "NominalRange_16_235"}, PLANES * 219 + 16),
    ],
)
def test_windows_ml_states_the_channels_and_range(tmp_path, metadata, values):
    path = described(linear(tmp_path), metadata)
    np.testing.assert_allclose(logits_of(path), values.reshape(5, -1) @ WEIGHT, atol=1e-2)


@pytest.mark.parametrize(
    ("imgsz", "resize", "crop"), [("[4, 4]", 4, (4, 4)), ("4", 4, (4, 4)), ("[2, 8]", (2, 8), None)]
)
def test_ultralytics_states_the_size_and_crop(tmp_path, imgsz, resize, crop):
    path = described(linear(tmp_path, ("N", 3, "H", "W")), {"task": "classify", "imgsz": imgsz})
    spec = load_classifier(path).spec
    assert (spec.resize, spec.crop) == (resize, crop)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"task": "detect", "imgsz": "[4, 4]"}, 'not a classifier.*"detect"'),
        ({"task": "classify", "imgsz": "large"}, "metadata cannot be used"),
        ({"CustomVision.Postprocess.Method": "ClassificationMultiLabel"}, "multi-label"),
    ],
)
def test_metadata_can_rule_a_model_out(tmp_path, metadata, cause):
    with pytest.raises(InputError, match=cause):
        load_classifier(described(linear(tmp_path), metadata))


def test_a_complete_spec_takes_nothing_from_the_file(tmp_path):
    metadata = {FORMAT: "Bgr8", "task": "classify", "imgsz": "4", "names": "['a', 'b']"}
    path = described(linear(tmp_path, tail=SIGMOID), metadata)
    assert load_classifier(path, spec_is_complete=True).spec == Spec()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.txt", "\ufeff" + "\r\n".join(NAMES) + "\r\n\r\n"),
        ("Labels.TXT", "0 dog\n1 guinea pig\n2 café\n"),
        ("pets_classes.txt", "\n".join(NAMES).encode("utf-16")),
        ("../labels.txt", "\n".join(NAMES)),
        ("model.names", "\n".join(NAMES)),
        ("class_indices.json", json.dumps({"café": 2, "dog": 0, "guinea pig": 1})),
    ],
)
def test_a_list_beside_the_model_names_its_outputs(tmp_path, name, content):
    others = {"cvexport.manifest": "{}", "classification_report.txt": "a\nb", "LICENSE": "MIT"}
    assert load_classifier(zipped(tmp_path, {name: content} | others)).spec.classes == NAMES


@pytest.mark.parametrize("name", ["breeds.txt", "../assets/labels.txt"])
def test_any_text_file_with_a_name_for_each_output_is_its_list(tmp_path, name):
    others = {"requirements.txt": "a\nb\nc", "run.txt": "a: x\nb: y\nc: z", "few.txt": "a\nb"}
    model = zipped(tmp_path, {name: "\n".join(NAMES), **others})
    assert load_classifier(model, device="cpu").spec.classes == NAMES
    assert load_classifier(model, device="cpu", spec_is_complete=True).spec.classes is None


def test_lists_that_disagree_need_a_spec(tmp_path):
    path = zipped(tmp_path, {"labels.txt": "a\nb\nc", "classes.txt": "b\na\nc"})
    with pytest.raises(InputError, match=r"classes\.txt, labels\.txt"):
        load_classifier(path)
    assert load_classifier(path, Spec(classes=NAMES)).spec.classes == NAMES


def test_custom_visions_properties_are_read(tmp_path):
    preprocess = {
        "ResizeMethod": "ByShorterSideAlign32",
        "TargetHeight": "4",
        "TargetWidth": "4",
        "NormalizeMean": "[0.0, 0.0, 0.0]",
    }
    entries = {f"CustomVision.Preprocess.{key}": x for key, x in preprocess.items()}
    text = "\ufeff" + json.dumps(entries | {FORMAT: "Bgr8"})
    classifier = load_classifier(zipped(tmp_path, {"metadata_properties.json": text}))
    assert classifier.spec == Spec(scale=1, resize=4, crop=4, channel_order="BGR")
    assert not any("metadata" in warning for warning in classifier.warnings)


def save_classical(path, nodes, is_text=True):
    value, types = onnx.helper.make_tensor_value_info, onnx.TensorProto
    outputs = [value("l", types.STRING if is_text else types.INT64, ["N"])]
    outputs.append(onnx.ValueInfoProto(name="y"))
    graph = onnx.helper.make_graph(nodes, "g", [value("x", types.FLOAT, ["N", 48])], outputs)
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
    return path


def svm(path, names):
    count = len(names)
    node = make_node(
        "SVMClassifier",
        ["x"],
        ["l", "s"],
        domain="ai.onnx.ml",
        classlabels_strings=names,
        kernel_params=[1.0, 0.0, 3.0],
        support_vectors=WEIGHT.T[:count].ravel().tolist(),
        vectors_per_class=[1] * count,
        coefficients=[1.0, -1.0, 1.0][:count] * (count - 1),
        rho=[0.0] * (count * (count - 1) // 2),
    )
    return save_classical(path, [node, make_node("Identity", ["s"], ["y"])])


def test_an_svm_predicts_its_own_label_or_is_refused(tmp_path):
    path = svm(tmp_path / "two", ["bad", "ok"])
    feed = {"x": PLANES.reshape(5, -1).astype(np.float32)}
    [labels] = onnxruntime.InferenceSession(path).run(["l"], feed)
    names = np.array(load_classifier(path).spec.classes)
    assert names[logits_of(path).argmax(1)].tolist() == labels.tolist()
    with pytest.raises(InputError, match="each pair of classes"):
        load_classifier(svm(tmp_path / "three", list(NAMES)))


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [list(NAMES), [3, 5, 7]])
def test_a_scikit_learn_model_gives_named_scores(tmp_path, labels, zipmap):
    is_text, ml = isinstance(labels[0], str), {"domain": "ai.onnx.ml"}
    classify = {"classlabels_strings" if is_text else "classlabels_ints": labels}
    classify |= {"coefficients": WEIGHT.T.ravel().tolist(), "intercepts": [0.0] * 3}
    keys = {"classlabels_strings" if is_text else "classlabels_int64s": labels}
    nodes = [
        make_node(
            "LinearClassifier", ["x"], ["l", "s"], post_transform="LOGISTIC", **classify, **ml
        ),
        make_node("Normalizer", ["s"], ["p"], norm="L1", **ml),
        make_node("ZipMap", ["p"], ["y"], **keys, **ml)
        if zipmap
        else make_node("Identity", "p", "y"),
    ]
    save_classical(tmp_path / "m", nodes, is_text)
    assert load_classifier(tmp_path / "m").spec.classes == tuple(map(str, labels))
    assert (logits_of(tmp_path / "m").argmax(1) == LOGITS.argmax(1)).all()


@pytest.mark.parametrize(
    ("last", "outputs"),
    [
        (make_node("Identity", ["p"], ["y"]), ("y",)),
        (make_node("Cast", ["p"], ["y"], to=onnx.TensorProto.DOUBLE), ("y",)),
        (make_node("Unsqueeze", ["p", "two"], ["y"]), ("y",)),
        (make_node("Identity", ["z"], ["y"]), ("p", "y")),
    ],
)
def test_a_multi_label_model_is_refused_unless_the_spec_decides(tmp_path, last, outputs):
    path = linear(tmp_path, tail=[make_node("Sigmoid", ["z"], ["p"]), last], outputs=outputs)
    with pytest.raises(InputError, match="multi-label model: it ends in a sigmoid over 3"):
        load_classifier(path)
    np.testing.assert_allclose(logits_of(path, Spec(single_label=True)), LOGITS, atol=1e-4)
    assert FIGURES_DO_NOT_APPLY in load_classifier(path, Spec(single_label=False)).warnings


def test_batches_keep_one_shape_on_cuda(tmp_path, monkeypatch):
    """The session stays on the CPU: only the classifier is told that it runs on a GPU."""
    classifier, lengths = load_classifier(linear(tmp_path), device="cpu"), []
    classifier.device, classifier.batch_size = torch.device("cuda"), 4
    session, run = classifier._bare, classifier._bare.run
    monkeypatch.setattr(session, "run", lambda feed: lengths.append(len(feed["x"])) or run(feed))
    for count in (3, 5, 1, 2):
        [found] = classifier._run(session, IMAGES[:count])
        np.testing.assert_allclose(found, LOGITS[:count], atol=1e-4)
    assert lengths == [4] * 5
