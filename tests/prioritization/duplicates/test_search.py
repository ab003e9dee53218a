import io

import numpy as np
import pytest
from PIL import Image

from prioritization.duplicates import search
from prioritization.duplicates.groups import Membership, memberships
from prioritization.duplicates.search import Finder, near_duplicates
from prioritization.images.thumbnails import as_array, thumbnail
from tests.models import random_images


def scenes(count, seed=0):
    small = random_images(count, side=6, channels=3, seed=seed)
    return [Image.fromarray(each).resize((96, 80), Image.Resampling.BICUBIC) for each in small]


def thumbnails(pictures):
    return as_array(thumbnail(np.asarray(each)) for each in pictures)


def recompressed(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=40)
    return Image.open(file)


def groups_of(pictures):
    with Finder() as finder:
        return memberships(finder, [], thumbnails(pictures), [*map(str, range(len(pictures)))])


@pytest.mark.parametrize("searches_before_graph", [0, 1000])
def test_resized_recompressed_and_cropped_copies_are_found(monkeypatch, searches_before_graph):
    monkeypatch.setattr(search, "_SEARCHES_BEFORE_GRAPH", searches_before_graph)
    monkeypatch.setattr(search, "_BLOCK", 64)
    originals = scenes(100)
    changes = (lambda x: x.resize((48, 40)), recompressed, lambda x: x.crop((4, 1, 93, 77)))
    copies = [changes[n % 3](each) for n, each in enumerate(originals)]
    found = near_duplicates(thumbnails(originals + copies))
    assert (found.later.tolist(), found.earlier.tolist()) == ([*range(100, 200)], [*range(100)])


def test_many_frames_of_one_scene_are_one_group():
    frames = np.asarray(scenes(1, seed=1)[0]) + np.random.default_rng(0).normal(
        0, 2, (25, 80, 96, 3)
    )
    found = groups_of([*scenes(300), *frames.clip(0, 255).astype(np.uint8)])
    assert len({each.group for each in found[300:]}) == 1
    assert len({each.group for each in found}) == 301


def test_a_scene_that_fills_a_quarter_of_the_images_is_one_group():
    noise = np.random.default_rng(0).normal(0, 1, (100, 80, 96, 3))
    frames = (np.asarray(scenes(1, seed=1)[0]) + noise).clip(0, 255).astype(np.uint8)
    assert len({each.group for each in groups_of([*scenes(300), *frames])[300:]}) == 1


def test_cropped_copies_are_found_among_look_alikes_with_a_frame_and_thin_lines():
    cells = np.stack([np.asarray(each.convert("L")) // 12 + 150 for each in scenes(200)])
    cells[:, :3] = cells[:, -3:] = cells[:, :, :3] = cells[:, :, -3:] = cells[:, 15::25] = 30
    found = near_duplicates(thumbnails([*cells, *cells[:50, 4:-2, 5:-4]]))
    assert len(found.later) >= 45
    assert (found.later - found.earlier == 200).all()


def test_a_fixed_cameras_pictures_are_no_group_but_a_copy_of_one_is_found():
    pictures = np.repeat([np.asarray(scenes(1)[0])], 400, axis=0)
    for picture, spots in zip(
        pictures, np.random.default_rng(0).integers(8, 68, (400, 3, 2)), strict=True
    ):
        for top, left in spots:
            picture[top : top + 4, left : left + 4] //= 2
    found = groups_of([*pictures, pictures[200]])
    assert len({each.group for each in found}) > 380
    assert 0.15 < np.mean([each.is_held_out for each in found]) < 0.25
    assert found[-1].group == found[200].group


def test_flat_tiny_and_grey_pictures_are_told_apart_by_their_colour():
    flat = [
        np.full(shape, level, np.uint8)
        for shape, level in (((1, 1), 0), ((9, 3), 9), ((5, 5, 3), 9))
    ]
    found = near_duplicates(thumbnails(flat))
    assert (found.later.tolist(), found.earlier.tolist()) == ([2], [1])
    assert not len(near_duplicates(thumbnails([])).later)


def test_an_image_between_two_groups_joins_the_nearer_and_remembers_the_other():
    [scene] = scenes(1)
    with Finder() as finder:
        finder.add(thumbnails([recompressed(scene), scene]))
        assert memberships(finder, [7, 10], thumbnails([scene]), ["a"]) == [Membership(10, 7)]
