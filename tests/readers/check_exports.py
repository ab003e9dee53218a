"""Each export of `awkward_pool`, read by its own tool. `scripts/check-exports` runs this."""

import io
import json
import os
import secrets
import socket
import subprocess
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
from PIL import Image

EXPORTS = Path(os.environ["EXPORTS"])
SCOPES = sorted(path.parent for path in EXPORTS.glob("*/expected.json"))
POOL = json.loads((EXPORTS / "ranking/expected.json").read_text())
BROWSER_FORMATS = {"JPEG", "PNG", "WEBP", "BMP"}
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(EXPORTS / "hf")}
os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
os.environ |= {"FIFTYONE_DO_NOT_TRACK": "true"}


@pytest.fixture(params=SCOPES, ids=lambda folder: folder.name)
def scope(request):
    return request.param


def expected(scope):
    return {x["name"]: x["label"] for x in json.loads((scope / "expected.json").read_text())}


def name_of(picture):
    """Of the pool's image that looks like this one."""
    grey = np.mean(picture.convert("RGB") if isinstance(picture, Image.Image) else picture[..., :3])
    [name] = [image["name"] for image in POOL if abs(image["grey"] - grey) < 2]
    return name


def labels_of(pairs):
    found = [(name_of(picture), label) for picture, label in pairs]
    assert len(found) == len(dict(found))
    return dict(found)


def class_of(folder):
    return None if folder in (None, "_unlabeled") else unquote(folder)


@pytest.mark.parametrize("with_data_dir", [False, True])
def test_datasets_reads_the_imagefolder(scope, with_data_dir):
    from datasets import load_dataset

    folder = str(scope / "imagefolder")
    splits = load_dataset("imagefolder", data_dir=folder) if with_data_dir else load_dataset(folder)
    [rows] = splits.values()
    assert labels_of(zip(rows["image"], rows["label"], strict=True)) == expected(scope)


def test_datasets_reads_the_class_folders(scope):
    from datasets import load_dataset

    folder = scope / "class-folders"
    calls = [{"data_files": f"{folder}/*/*", "drop_labels": False}]
    if scope.name == "labels":  # It has several classes, and none is named like a split.
        calls.append({"data_dir": str(folder)})
    for options in calls:
        [rows] = load_dataset("imagefolder", **options).values()
        labels = map(class_of, rows.features["label"].int2str(list(rows["label"])))
        assert labels_of(zip(rows["image"], labels, strict=True)) == expected(scope)


@pytest.mark.parametrize(("name", "builder"), [("csv.csv", "csv"), ("jsonl.jsonl", "json")])
def test_datasets_reads_the_tables(scope, name, builder):
    from datasets import load_dataset

    [rows] = load_dataset(builder, data_files=str(scope / name)).values()
    assert dict(zip(rows["file_name"], rows["label"], strict=True)) == expected(scope)


@pytest.mark.parametrize(("name", "format"), [("cvat", "cvat"), ("class-folders", "imagenet")])
def test_datumaro(scope, name, format):
    import datumaro

    items = datumaro.Dataset.import_from(str(scope / name), format)
    classes = items.categories()[datumaro.AnnotationType.label]
    pairs = []
    for item in items:
        [label] = [classes[each.label].name for each in item.annotations] or [None]
        assert item.media.size == item.media.data.shape[:2]
        pairs.append((item.media.data, class_of(label) if name == "class-folders" else label))
    assert labels_of(pairs) == expected(scope)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


@contextmanager
def serving(command, port, environment=None):
    with subprocess.Popen(command, env=environment) as server:
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)):
                assert server.poll() is None
                time.sleep(1)
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def fiftyone(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("mongo")
    command = ["mongod", "--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
    with serving([*command, "--dbpath", folder, "--logpath", folder / "log"], port):
        os.environ["FIFTYONE_DATABASE_URI"] = f"mongodb://127.0.0.1:{port}"
        import fiftyone

        yield fiftyone


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("fiftyone", "FiftyOneImageClassificationDataset"),
        ("class-folders", "ImageClassificationDirectoryTree"),
    ],
)
def test_fiftyone(fiftyone, scope, name, kind):
    samples = fiftyone.Dataset.from_dir(str(scope / name), getattr(fiftyone.types, kind))
    pictures = [Image.open(path) for path in samples.values("filepath")]
    labels = [None] * len(pictures)
    if samples.has_field("ground_truth"):
        labels = samples.values("ground_truth.label")
    if name == "class-folders":
        labels = [label and unquote(label) for label in labels]
    else:
        assert {picture.format for picture in pictures} <= BROWSER_FORMATS
    assert labels_of(zip(pictures, labels, strict=True)) == expected(scope)


def test_the_label_studio_sdk_accepts_the_tasks(scope):
    from label_studio_sdk.label_interface import LabelInterface

    interface = LabelInterface(interface_in(scope / "label-studio-images"))
    for name in ("label-studio.json", "label-studio-images/labels.json"):
        tasks = json.loads((scope / name).read_text())
        assert all(interface.validate_annotation(x) for task in tasks for x in task["annotations"])
        assert all(interface.validate_prediction(x) for task in tasks for x in task["predictions"])
        labels = {x["data"]["file_name"]: next(map(choice, x["annotations"]), None) for x in tasks}
        assert labels == expected(scope)


def interface_in(folder):
    return (folder / "README.md").read_text().partition("```xml")[2].partition("```")[0]


def choice(answer):
    return dict(answer)["result"][0]["value"]["choices"][0]


@contextmanager
def label_studio(document_root):
    from label_studio_sdk import LabelStudio

    port = free_port()
    url, token, home = f"http://127.0.0.1:{port}", secrets.token_hex(16), EXPORTS / "label-studio"
    command = [os.environ["LABEL_STUDIO"], "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port), "--user-token", token]
    command += ["--username", "simulated@example.com", "--password", secrets.token_hex(16)]
    settings = {"LOCAL_FILES_SERVING_ENABLED": "true", "LOCAL_FILES_DOCUMENT_ROOT": document_root}
    settings |= {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": ""}
    settings |= {"FEATURE_FLAGS_OFFLINE": "true", "FRONTEND_SENTRY_DSN": "", "BASE_DATA_DIR": home}
    environment = {f"LABEL_STUDIO_{name}": str(value) for name, value in settings.items()}
    environment |= {"PATH": os.environ["PATH"], "HOME": str(home)}
    with (
        serving(command, port, environment),
        httpx.Client(base_url=url, headers={"Authorization": f"Token {token}"}) as http,
    ):
        yield LabelStudio(base_url=url, api_key=token, timeout=300), http


def test_label_studio_shows_the_images_after_the_documented_steps():
    scope = EXPORTS / "ranking"
    root, wanted = scope / "label-studio-images", expected(scope)
    interface = interface_in(root)

    def imported(tasks, folder):
        project = studio.projects.create(title="Awkward pool", label_config=interface).id
        studio.import_storage.local.create(project=project, path=str(root / folder))
        studio.projects.import_tasks(project, request=tasks)
        pairs = []
        for task in studio.tasks.list(project=project, fields="all"):
            picture = Image.open(io.BytesIO(http.get(task.data["image"]).raise_for_status().read()))
            assert picture.format in BROWSER_FORMATS
            assert [choice(each) for each in task.predictions] == ["dog"]
            pairs.append((picture, next(map(choice, task.annotations), None)))
        return project, labels_of(pairs)

    with label_studio(root) as (studio, http):
        project, labels = imported(json.loads((root / "labels.json").read_text()), "images")
        assert labels == wanted
        for kind in ("JSON", "JSON_MIN", "CSV"):
            back = http.get(f"/api/projects/{project}/export?exportType={kind}", timeout=300)
            assert our_reading(back.raise_for_status().read()) == {
                name: label for name, label in wanted.items() if label
            }, kind

        # The tasks without images, where the document root holds the pool's own folders.
        zipfile.ZipFile(EXPORTS / "pool.zip").extract("train/cat/1.png", root)
        tasks = json.loads((scope / "label-studio.json").read_text())
        tasks = [task for task in tasks if task["data"]["file_name"].startswith("train/")]
        assert imported(tasks, "train")[1] == {"train/cat/1.png": wanted["train/cat/1.png"]}


def our_reading(label_file):
    command = [os.environ["PYTHON"], "-m", "tests.readers.awkward_pool"]
    return json.loads(subprocess.check_output(command, input=label_file))
