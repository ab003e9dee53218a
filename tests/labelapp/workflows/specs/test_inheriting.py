import json

import onnx
from safetensors.torch import save

from labelapp.core.projects.models import Category
from tests.labelapp.helpers import CLASSES, Site
from tests.models import write_onnx_classifier
from tests.prioritization.classifiers.test_families import weights_of

SPEC = {"classes": ["bird", "cat", "dog"], "mean": [0.25], "layers": ["dense2", "dense3"]}


def test_a_version_starts_from_as_much_of_its_parents_spec_as_fits(site, tmp_path):
    parent = site.add_model(spec=json.dumps(SPEC))["id"]
    Category.objects.filter(name="bird").update(name="hen")

    def version(content=None, **fields):
        model = site.admin.get(f"/models/{site.add_model(content, parent=parent, **fields)['id']}")
        assert model["parent"] == parent
        return model

    same = version()
    assert (same["classes"], same["spec"]["mean"]) == (["hen", "cat", "dog"], [0.25])
    assert version(spec='{"std": 2}')["spec"]["mean"] == [0]

    other = onnx.load(write_onnx_classifier(tmp_path / "m.onnx", hidden=(9, 8)))
    onnx.helper.set_model_props(other, {"names": "{0: 'dog', 1: 'hen', 2: 'cat'}"})
    shallow = version(other.SerializeToString())
    assert (shallow["classes"], shallow["spec"]["mean"]) == (["dog", "hen", "cat"], [0.25])
    assert "left out: layers." in shallow["description"]["warnings"][-1]

    assert len(site.admin.get(f"/models/{parent}")["children"]) == 3
    assert f'href="/models/{same["id"]}/"' in site.admin.browser.get(f"/models/{parent}/").text
    assert f'href="/models/{parent}/"' in site.admin.browser.get(f"/models/{same['id']}/").text

    elsewhere = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    stranger = Site(site.admin, elsewhere, site.model_file).add_model()["id"]
    path = f"/projects/{site.project}/models"
    site.admin.upload(path, site.model_file, expect=400, parent=stranger)
    site.member("ann").upload(path, site.model_file, expect=404, parent=stranger)


def test_a_version_that_names_no_class_keeps_the_order_of_its_parents_file(site):
    def naming(*names):
        model = onnx.load_from_string(site.model_file)
        onnx.helper.set_model_props(model, {"names": repr(dict(enumerate(names)))})
        return model.SerializeToString()

    parent = site.add_model(naming("dog", "bird", "cat"))["id"]
    for content in (site.model_file, naming("LABEL_0", "LABEL_1", "LABEL_2")):
        version = site.add_model(content, parent=parent)["id"]
        assert site.admin.get(f"/models/{version}")["classes"] == ["dog", "bird", "cat"]


def test_a_parents_preprocessing_comes_before_an_architectures_usual_one(site):
    tensors = weights_of("timm:resnet10t")
    content = save({k: x[:3] if k.startswith("fc.") else x for k, x in tensors.items()})
    parent = site.add_model(content, spec='{"mean": 0.25, "resize": 32}')["id"]
    spec = site.admin.get(f"/models/{site.add_model(content, parent=parent)['id']}")["spec"]
    assert (spec["mean"], spec["std"], spec["resize"]) == ([0.25], [1], 32)
