"""Two versions of a model and a partly labelled pool, with figures worked out independently."""

from dataclasses import dataclass

import numpy as np

from prioritization.classnames import NONE_OF_THESE
from tests.labelapp.helpers import CLASSES, archive, logits_of, other_class
from tests.models import random_images, write_onnx_classifier


@dataclass
class Versions:
    pool: int
    old: int
    new_file: object
    labels: dict  # these three by file name
    old_says: dict
    new_says: dict

    def names(self, old_is_right, new_is_right, label=None):
        return [
            name
            for name, truth in self.labels.items()
            if label in (None, truth)
            and (self.old_says[name] == truth) == old_is_right
            and (self.new_says[name] == truth) == new_is_right
        ]

    def counts(self, label=None):
        regressed, fixed, wrong, right = (
            len(self.names(*pair, label))
            for pair in ((True, False), (False, True), (False, False), (True, True))
        )
        images = regressed + fixed + wrong + right
        return {
            "images": images,
            "wrong": regressed + wrong,
            "accuracy": (fixed + right) / images,
            "baseline_accuracy": (regressed + right) / images,
            "regressed": regressed,
            "fixed": fixed,
            "still_wrong": wrong,
        }


def two_versions(site, folder):
    """Of 50 entries, the first 10 have no label, and the last two share an image."""
    pixels = random_images(49)
    pixels = np.concatenate([pixels, pixels[-1:]])
    names = [f"<b>&{n:02}.png" for n in range(50)]
    new_file = write_onnx_classifier(folder / "new.onnx", seed=1)
    old_says, new_says = (
        dict(zip(names, np.array(CLASSES)[logits_of(file, pixels).argmax(1)].tolist(), strict=True))
        for file in (site.model_file, new_file)
    )
    labels = {
        name: other_class(old_says[name]) if n % 3 == 1 and n < 48 else old_says[name]
        for n, name in list(enumerate(names))[10:]
    }
    labels[names[11]] = NONE_OF_THESE
    pool = site.add_pool(archive(dict(zip(names, pixels, strict=True))))["id"]
    site.import_labels(pool, labels)
    return Versions(pool, site.add_model()["id"], new_file, labels, old_says, new_says)
