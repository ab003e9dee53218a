import numpy as np
import pytest

from labelapp.workflows.scoring import disagreements
from tests.labelapp.helpers import Desk, logits_of
from tests.models import write_onnx_classifier


@pytest.fixture(autouse=True)
def repeatable_order(monkeypatch):
    monkeypatch.setattr(disagreements, "_chance", np.random.default_rng(0))


@pytest.fixture(scope="session")
def new_file(tmp_path_factory):
    return write_onnx_classifier(tmp_path_factory.mktemp("new") / "new.onnx", seed=1).read_bytes()


@pytest.fixture
def try_version(site, new_file):
    """Uploads a version of a desk's model. Returns its desk and the disagreement queue's."""

    def start(old, images, **fields):
        model = site.add_model(new_file, parent=old.model, name="v2", **fields)["id"]
        started = site.admin.finish(old.post("/versions", model=model))
        logits = dict(zip(old.logits, logits_of(new_file, np.array(images)), strict=True))
        desks = [
            Desk(site.admin, {"id": started[key]}, model, old.pool, logits)
            for key in ("id", "comparison")
        ]
        for desk in desks:
            desk.truth = old.truth
        return desks

    return start
