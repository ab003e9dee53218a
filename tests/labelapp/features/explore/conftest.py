import pytest

from tests.models import random_images


@pytest.fixture
def lead(site, once):
    """A lead's view of 24 images in two folders and the top level. The first 18 are labelled."""
    folders = ["day/", "night/far/", "day/", ""]
    images = {f"{folders[n % 4]}{n:02}.png": each for n, each in enumerate(random_images(24))}
    desk = once(lambda: site.add_queue(images))
    once(lambda: site.import_labels(desk.pool, dict(list(desk.truth.items())[:18])))
    return desk.of(site.member("lea", role=2))
