import numpy as np
import pytest

from labelapp.features.dashboards import sign_offs


@pytest.fixture(autouse=True)
def repeatable_samples(monkeypatch):
    monkeypatch.setattr(sign_offs, "_seeds", np.random.default_rng(0))
