"""Which parts of an image a prediction rests on, by covering them (Zeiler and Fergus, 2014).

It needs only the model's outputs, so it works on any back end.
"""

from itertools import product
from typing import TypedDict

import numpy as np
import torch

from prioritization.classifiers.preprocessing import seen_box
from prioritization.classifiers.protocol import Classifier
from prioritization.errors import InputError

CELLS = 12  # along each side of the model's input. With the patch below, that is 196 passes.
_PATCHES_ACROSS = 4


class OcclusionMap(TypedDict):
    output: int  # the predicted one
    size: tuple[int, int]  # the picture's width and height
    box: tuple[float, float, float, float]  # what the model sees: left, top, right, bottom
    # By row and column of that box: how far covering a cell lowers the prediction's log-odds.
    drops: list[list[float]]


@torch.inference_mode()
def occlusion_map(classifier: Classifier, image: np.ndarray) -> OcclusionMap:
    """For a uint8 picture of any size. The patch has the picture's median colour."""
    [pixels] = classifier.preprocess([image]).numpy()
    fill = np.median(pixels, axis=(0, 1))
    (row_edges, rows), (column_edges, columns) = map(_patches, pixels.shape[:2])
    patches = list(product(rows, columns))

    def covered(down: slice, across: slice) -> np.ndarray:
        copy = pixels.copy()
        top, bottom = row_edges[down.start], row_edges[down.stop]
        copy[top:bottom, column_edges[across.start] : column_edges[across.stop]] = fill
        return copy

    def logits_of(batch: list[np.ndarray]) -> torch.Tensor:
        return classifier.logits(torch.from_numpy(np.stack(batch))).cpu()

    whole, step = logits_of([pixels]), classifier.batch_size
    batches = (patches[start : start + step] for start in range(0, len(patches), step))
    logits = torch.cat([logits_of([covered(*each) for each in batch]) for batch in batches])
    if whole.isnan().any():
        raise InputError("The model gives no prediction for this image.")
    output = int(whole.argmax())
    falls = (_log_odds(whole, output) - _log_odds(logits, output)).nan_to_num(0, 0, 0)
    drops, covers = np.zeros((2, len(row_edges) - 1, len(column_edges) - 1))
    for patch, fall in zip(patches, falls.tolist(), strict=True):
        drops[patch] += fall
        covers[patch] += 1
    height, width = image.shape[:2]
    box = seen_box(height, width, classifier.input_shape, classifier.spec)
    return OcclusionMap(
        output=output, size=(width, height), box=box, drops=(drops / covers).tolist()
    )


def _patches(side: int) -> tuple[np.ndarray, list[slice]]:
    """The cells' edges in pixels, and the cells under each place of the patch.

    The patch goes over the border, so that every cell is covered equally often.
    """
    cells = min(CELLS, side)
    reach = max(1, cells // _PATCHES_ACROSS)
    places = [slice(max(0, n), min(cells, n + reach)) for n in range(1 - reach, cells)]
    return np.linspace(0, side, cells + 1).round().astype(int), places


def _log_odds(logits: torch.Tensor, output: int) -> torch.Tensor:
    """Unlike a probability, they still move where the model is sure."""
    others = torch.cat([logits[:, :output], logits[:, output + 1 :]], dim=1)
    return logits[:, output] - others.logsumexp(dim=1)
