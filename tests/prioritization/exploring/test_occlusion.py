import numpy as np
import pytest

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.exploring.occlusion import occlusion_map
from tests.cues import with_spots, write_red_spot_model


def map_of(tmp_path, image, side=24, **spec):
    model = write_red_spot_model(tmp_path / "model.onnx", side=side)
    return occlusion_map(load_classifier(model, Spec.parse(spec)), image)


@pytest.mark.parametrize(
    ("spec", "red", "box"),
    [
        ({}, (130, 30), (0, 0, 160, 96)),
        ({"resize": 24}, (110, 30), (32, 0, 128, 96)),
        ({"resize": 32, "crop": [24, 24]}, (60, 68), (42.3, 12, 114.7, 84)),
        ({"resize": [48, 32], "crop": [24, 24]}, (40, 60), (20, 24, 140, 72)),
        ({"crop": [24, 24]}, (86, 42), (68, 36, 92, 60)),
    ],
)
def test_the_map_lies_on_the_cue_whatever_the_crop(tmp_path, spec, red, box):
    found = map_of(tmp_path, with_spots(96, 160, red=red, blue=(74, 52), radius=2), **spec)
    assert (found["output"], found["size"]) == (1, (160, 96))
    assert found["box"] == pytest.approx(box, abs=0.1)
    drops, (left, top, right, bottom) = np.array(found["drops"]), found["box"]
    cell = np.array([right - left, bottom - top]) / 12
    strongest = np.argwhere(drops == drops.max()).mean(axis=0)[::-1]
    assert (abs((left, top) + (strongest + 0.5) * cell - red) <= cell).all()
    column, row = ((np.array([74, 52]) - (left, top)) // cell).astype(int)
    assert drops[row, column] == pytest.approx(0, abs=1e-3)


def test_a_cue_that_the_crop_cuts_off_leaves_an_empty_map(tmp_path):
    found = map_of(tmp_path, with_spots(96, 160, red=(10, 40)), resize=24)
    assert (found["output"], np.abs(found["drops"]).max()) == (0, pytest.approx(0, abs=1e-3))


def test_an_input_of_a_few_pixels_has_a_cell_for_each(tmp_path):
    drops = np.array(map_of(tmp_path, with_spots(5, 5, red=(1, 1), radius=1), side=5)["drops"])
    assert drops.shape == (5, 5)
