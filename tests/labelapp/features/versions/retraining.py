"""A pool with an old model's queue, and versions that say what a test wants of each image."""

import numpy as np
from onnx import helper

from labelapp.core.pools.models import Entry
from tests.labelapp.helpers import CLASSES, archive, other_class
from tests.labelapp.workflows.importing.uploading import rows_of
from tests.models import random_images, write_graph


def write_lookup_model(path, images, classes):
    """It predicts the class given for the most similar of these images."""
    known = np.reshape(images, (len(images), -1)) / 255 - 0.5
    weights = {
        "half": np.float32(0.5),
        "known": (known / (known**2).sum(axis=1, keepdims=True)).T.astype(np.float32),
        "least": np.full(len(known), -0.8, np.float32),
        "classes": np.eye(3, dtype=np.float32)[[CLASSES.index(each) for each in classes]] * 20,
    }
    nodes = [
        helper.make_node("Sub", ["x", "half"], ["centred"]),
        helper.make_node("Flatten", ["centred"], ["flat"]),
        helper.make_node("Gemm", ["flat", "known", "least"], ["similarity"]),
        helper.make_node("Relu", ["similarity"], ["match"]),
        helper.make_node("Gemm", ["match", "classes"], ["y"]),
    ]
    return write_graph(path, nodes, weights, ["N", 1, 8, 8])


def almost(image):
    return image ^ 1


class Retraining:
    """The old model is wrong on every second image."""

    def __init__(self, site, folder, count=150):
        self.site, self.admin, self.file = site, site.admin, folder / "lookup.onnx"
        self.images = {f"{n:04}.png": each for n, each in enumerate(random_images(count))}
        self.truth = {name: CLASSES[n % 3] for n, name in enumerate(self.images)}
        self.bugs = list(self.truth)[::2]
        self.old = self.upload(right_on=[])
        self.desk = site.add_queue(self.images, model=self.old)
        self.desk.truth, self.pool = self.truth, self.desk.pool

    def upload(self, right_on, **fields):
        wrong = set(self.bugs) - set(right_on)
        says = [other_class(each) if x in wrong else each for x, each in self.truth.items()]
        write_lookup_model(self.file, list(self.images.values()), says)
        return self.site.add_model(self.file.read_bytes(), **fields)["id"]

    def label(self, names, pool=None):
        self.site.import_labels(pool or self.pool, {name: self.truth[name] for name in names})

    def export(self, scope):
        rows = rows_of(self.admin, f"/queues/{self.desk.id}/export", scope=scope)
        return [row["file_name"] for row in rows if row["label"]]

    def add_pool(self, images):
        return self.site.add_pool(archive(images))["id"]

    def compare(self, new, old=None, pool=None):
        ids = {"old": old or self.old, "new": new, "pool": pool or self.pool}
        started = self.admin.finish(self.admin.post("/comparisons", **ids))
        return self.admin.get(f"/comparisons/{started['id']}")

    def held_out(self, pool=None):
        entries = Entry.objects.filter(pool=pool or self.pool, image__side__is_held_out=True)
        return set(entries.values_list("file_name", flat=True))
