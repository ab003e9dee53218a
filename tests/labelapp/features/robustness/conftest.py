import pytest

from labelapp.core.projects.models import Role
from tests.labelapp.features.robustness import linear


@pytest.fixture
def lead(site, once):
    return once(site.member, "lead", Role.LEAD)


@pytest.fixture
def model(site, once, tmp_path):
    return once(lambda: site.add_model(linear.model_file(tmp_path)))["id"]


@pytest.fixture
def pool(site, once):
    return once(lambda: linear.add_labelled_pool(site))
