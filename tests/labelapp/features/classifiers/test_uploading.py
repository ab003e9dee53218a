import io
import shutil
import zlib
from unittest.mock import Mock

import onnx
import pytest
import torch
from django.core.files.uploadedfile import SimpleUploadedFile
from safetensors.torch import load_file

from labelapp.core.classifiers import loading
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.projects.models import Membership, Role
from prioritization.classifiers import hub
from prioritization.errors import InputError
from tests.labelapp.features.classifiers.calls import correct
from tests.labelapp.features.classifiers.files import torchscript
from tests.labelapp.helpers import archive, drain, stored_files
from tests.models import write_safetensors_classifier
from tests.prioritization.classifiers.test_hugging_face import edit, write_repository

SIZE = '{"resize": [8, 8]}'


@pytest.fixture
def parts(model_file, tmp_path):
    onnx.save(
        onnx.load_from_string(model_file),
        tmp_path / "model.onnx",
        save_as_external_data=True,
        location="model.onnx.data",
    )
    return {name: (tmp_path / name).read_bytes() for name in ("model.onnx.data", "model.onnx")}


def send(site, caller=None, expect=200, **fields):
    response = (caller or site.admin).http.post(f"/api/v1/projects/{site.project}/models", fields)
    assert response.status_code == expect, response.content
    return response.json()


def in_chunks(caller, name, content):
    upload = caller.post("/uploads", name=name, size=len(content))["id"]
    path = f"/api/v1/uploads/{upload}?offset=0&crc32={zlib.crc32(content)}"
    assert caller.http.put(path, content).status_code == 200
    return upload


@pytest.mark.parametrize("way", ["api", "page", "chunks", "zip"])
def test_an_onnx_model_comes_with_its_data(site, parts, way):
    files = [SimpleUploadedFile(*each) for each in parts.items()]
    if way == "page":
        site.admin.browser.post(f"/projects/{site.project}/models/new/", {"file": files})
    elif way == "chunks":
        send(site, file_upload=[in_chunks(site.admin, *each) for each in parts.items()])
    else:
        send(site, file=files if way == "api" else SimpleUploadedFile("m.zip", archive(parts)))
    drain()
    model = ModelVersion.objects.get()
    assert model.name == ("m.zip" if way == "zip" else "model.onnx")
    desk = site.add_queue(model=model.pk)
    desk.label(12)
    assert {row["file_name"]: row["predicted"] for row in desk.export()} == desk.predicted


def test_missing_data_is_named(site, parts):
    assert (
        '"model.onnx.data", which is missing'
        in (site.add_model(parts["model.onnx"], "failed")["error"])
    )


def test_what_is_no_model_is_refused_at_once(site):
    def file():
        return SimpleUploadedFile("a.onnx", b"x")

    for cause, fields in [
        ("either", {"name": "nothing"}),
        ("either", {"file": file(), "hub_name": "a/b"}),
        ("not a Hub name", {"hub_name": "resnet-50"}),
        ("of a dataset", {"hub_name": "https://huggingface.co/datasets/a/b"}),
        ("2 of the files are named a.onnx", {"file": [file(), file()]}),
        ("named like a model", {"file": [SimpleUploadedFile(name, b"x") for name in "ab"]}),
        ("architecture", {"file": file(), "architecture": "alexnet"}),
    ]:
        assert cause in send(site, expect=400, **fields)["detail"]
    assert (ModelVersion.objects.count(), stored_files()) == (0, [])


def test_an_annotator_uploads_a_state_dict_with_its_architecture(site, tmp_path):
    weights = io.BytesIO()
    torch.save(load_file(write_safetensors_classifier(tmp_path / "weights")), weights)
    fields = {"file": SimpleUploadedFile("w.pt", weights.getvalue()), "architecture": "lenet5"}
    site.member("ann").browser.post(f"/projects/{site.project}/models/new/", fields | {"mean": "0"})
    drain()
    assert ModelVersion.objects.get().revision.given == {"architecture": "lenet5", "mean": [0]}


def test_a_hub_model_is_downloaded_once_and_kept(site, tmp_path, monkeypatch):
    folder = tmp_path / "repository"
    write_repository(folder)
    edit(folder / "config.json", id2label={0: "Bird", 1: "cat", 2: "dog"})
    download = Mock(return_value=list(folder.iterdir()))
    monkeypatch.setattr(hub, "download", download)
    model = site.admin.finish(send(site, hub_name=" https://hf.co/owner/net/tree/main?x=1"))["id"]
    about = site.admin.get(f"/models/{model}")
    assert (about["name"], about["classes"]) == ("owner/net", ["bird", "cat", "dog"])
    assert about["spec"]["mean"] == [0.5] * 3

    shutil.rmtree(folder)
    loading._load.cache_clear()
    assert len(site.add_queue(model=model).claim(12)) == 12
    download.assert_called_once_with("owner/net")


def test_a_failed_download_says_why_and_leaves_nothing(site, monkeypatch):
    monkeypatch.setattr(hub, "download", Mock(side_effect=InputError("It could not be fetched.")))
    assert "fetched" in site.admin.finish(send(site, hub_name="a/b"), "failed")["error"]
    assert stored_files() == []


def test_code_needs_the_setting_and_an_admin_at_upload(site, settings):
    def refusal(caller):
        file = SimpleUploadedFile("model.onnx", torchscript())
        return send(site, caller, 403, file=file, spec=SIZE)["detail"]

    assert "LABELAPP_ALLOW_MODEL_CODE" in refusal(site.admin)
    settings.ALLOW_MODEL_CODE = True
    lead = site.member("lead", Role.LEAD)
    assert "admin role" in refusal(lead)
    form = {"file": SimpleUploadedFile("m.pt", torchscript())}
    response = lead.browser.post(f"/projects/{site.project}/models/new/", form)
    assert (response.status_code, b"admin role" in response.content) == (400, True)
    assert stored_files() == []


def test_code_is_checked_again_at_every_load(site, settings):
    settings.ALLOW_MODEL_CODE, owner = True, site.member("owner", Role.ADMIN)
    file = SimpleUploadedFile("m.pt", torchscript())
    model = owner.finish(send(site, owner, file=file, spec=SIZE))["id"]
    assert site.add_queue(model=model).claim()

    settings.ALLOW_MODEL_CODE = False
    queue = site.send_queue(model=model)
    assert "LABELAPP_ALLOW_MODEL_CODE" in owner.finish(queue.started, "failed")["error"]
    settings.ALLOW_MODEL_CODE = True
    Membership.objects.filter(user=owner.user).update(role=Role.LEAD)
    assert "admin role" in owner.finish(correct(owner, model, scale=1), "failed")["error"]


def test_a_model_that_lacks_some_of_the_projects_classes_warns(site):
    site.admin.post(f"/projects/{site.project}/classes", name="fish")
    model = site.add_model(spec='{"classes": ["dog", "cat", "bird"]}')["id"]
    [warning] = site.admin.get(f"/models/{model}")["description"]["warnings"]
    assert "no output for 1 of the project's classes, such as 'fish'" in warning


def test_the_names_in_an_ultralytics_export_map_its_outputs(site):
    model = onnx.load_from_string(site.model_file)
    onnx.helper.set_model_props(model, {"names": str({0: "bird", 1: "cat", 2: "dog"})})
    added = site.add_model(model.SerializeToString())["id"]
    assert site.admin.get(f"/models/{added}")["classes"] == ["bird", "cat", "dog"]
