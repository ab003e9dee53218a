"""Whether a counterexample survives being stored as an 8-bit image."""

import math

import numpy as np

from labelapp.core.pools.pictures import as_pool_image
from prioritization.classifiers.protocol import Classifier
from prioritization.images.decoding import decode_image
from prioritization.images.entries import PoolImage
from prioritization.labels import is_bug


def rounded(
    classifier: Classifier, original: np.ndarray, altered: np.ndarray, label: int, epsilon: float
) -> PoolImage | None:
    """A picture that, decoded and preprocessed, is within `epsilon` and is not given `label`."""
    change, most = altered.astype(np.float64) - original, math.floor(epsilon)
    if not most:
        return None
    # The nearest picture may fall back inside the class; one further out seldom does.
    for levels in (np.rint(change), np.sign(change) * np.ceil(np.abs(change))):
        pixels = (original + levels.clip(-most, most)).clip(0, 255).astype(np.uint8)
        image = as_pool_image("counterexample.png", pixels, classifier.spec)
        seen = classifier.preprocess([decode_image(image.data)])
        is_near = np.abs(seen[0].numpy().astype(int) - original).max() <= epsilon
        if is_near and is_bug(label, int(classifier.logits(seen).argmax())):
            return image
    return None
