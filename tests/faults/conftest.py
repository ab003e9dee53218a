"""Fixtures for any file here that has an `install` of its own."""

import contextlib

import pytest

# They hold tests, which the test files gather around their installs.
pytest.register_assert_rewrite(
    *(
        f"tests.faults.{name}"
        for name in ("annotator", "backup", "common", "full_disk", "runaways", "serving")
    )
)

from tests.faults.annotator import Annotator  # noqa: E402
from tests.faults.runs import Run, Undisturbed  # noqa: E402


@pytest.fixture(scope="module")
def undisturbed(install):
    undisturbed = Undisturbed(install)
    assert "Traceback" not in install.log
    return undisturbed


@pytest.fixture(scope="module")
def other_queue(install):
    """Large enough for an annotator to go on through every fault."""
    return Run(install, 800).start_scoring(method="random").finish().queue


@pytest.fixture
def labelling(install, other_queue):
    """A block through which someone labels, from before its start until after its end."""

    @contextlib.contextmanager
    def labelling():
        with Annotator(install.admin, other_queue, pause=0.5) as annotator:
            annotator.wait_for_answers(1)
            yield annotator
            annotator.wait_for_answers(1)
        annotator.check(install)

    return labelling
