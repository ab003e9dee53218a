import json

import pytest

from tests.labelapp.features.classifiers.calls import page, press
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.helpers import archive, stored_files
from tests.models import random_images

NAMES = ["pug", "beagle", "whippet"]


@pytest.fixture
def empty(site):
    site.project = site.admin.post("/projects", name="Dogs")["id"]
    return site


def classes(site):
    return site.admin.get(f"/projects/{site.project}")["classes"]


@pytest.mark.parametrize("in_file", [True, False])
def test_the_first_model_that_names_its_classes_gives_them(empty, in_file):
    pool = empty.add_pool(archive({"pug/1.png": random_images(1)[0]}))["id"]
    for path in ("", "classes/"):
        assert "Dogs" in page(empty.admin, f"/projects/{empty.project}/{path}")
    page(empty.admin, f"/pools/{pool}/")
    if in_file:
        model = empty.add_model(with_own_spec(empty.model_file, classes=NAMES))["id"]
    else:
        model = empty.add_model(spec=json.dumps({"classes": NAMES}))["id"]
    assert classes(empty) == empty.admin.get(f"/models/{model}")["classes"] == NAMES
    empty.add_model(with_own_spec(empty.model_file, classes=NAMES[::-1]))
    assert classes(empty) == NAMES


def test_a_model_without_names_waits_for_classes(empty):
    failed = empty.add_model(expect="failed")
    assert "the project has no classes yet" in failed["error"]
    for name in NAMES:
        empty.admin.post(f"/projects/{empty.project}/classes", name=name)
    press(empty.admin, f"/models/{failed['id']}/", "Retry")
    assert empty.admin.get(f"/models/{failed['id']}")["classes"] == NAMES


def test_a_model_with_unusable_names_gives_none_and_leaves_nothing(empty):
    model = with_own_spec(empty.model_file, classes=["a", "b", "(none of these)"])
    assert "cannot take the model's classes" in empty.add_model(model, "failed")["error"]
    assert (classes(empty), stored_files()) == ([], [])


def test_outputs_named_by_their_indices_take_the_projects_order(site):
    model = site.add_model(with_own_spec(site.model_file, classes=[0, 1, 2]))["id"]
    assert site.admin.get(f"/models/{model}")["classes"] == classes(site)
