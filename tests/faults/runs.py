"""The same work again and again, so that a run with a fault can be set beside one without."""

import json
import uuid

import numpy as np

from tests.faults.annotator import Annotator
from tests.labelapp.helpers import CLASSES
from tests.models import random_images, write_onnx_classifier

IMAGES = 96
LABELS = 40


class Run:
    """A model and a pool, in a project of their own so that no signal or label is shared."""

    def __init__(self, install, images=IMAGES):
        self.install, self.admin = install, install.admin
        self.project = self.admin.post("/projects", name="Pets", classes=CLASSES)["id"]
        stem = install.folder / uuid.uuid4().hex
        np.savez(pool := stem.with_suffix(".npz"), images=random_images(images))
        model = write_onnx_classifier(stem.with_suffix(".onnx"))
        self.model = self.admin.upload(f"/projects/{self.project}/models", model)
        self.pool = self.admin.upload(f"/projects/{self.project}/pools", pool)

    def start_scoring(self, **options):
        options = {"model": self.model["id"], "pool": self.pool["id"], "audit_share": 0} | options
        started = self.admin.post("/queues", **options)
        self.queue, self.job, self.path = started["id"], started["job"], f"/queues/{started['id']}"
        return self

    def start_retraining(self):
        self.job = self.admin.post(f"{self.path}/retrain")["job"]
        return self

    def finish(self):
        """Waits for the job that was started last."""
        self.admin.finish({"job": self.job})
        job = self.admin.get(f"/jobs/{self.job}")
        assert not job["warnings"]
        return self

    def annotator(self):
        return Annotator(self.admin, self.queue, limit=LABELS, pause=0)

    def label(self):
        with self.annotator() as annotator:
            annotator.wait_for_answers()
        annotator.check(self.install)
        return self

    def scores(self):
        return scores(self.admin, self.queue)


def scores(client, queue_id):
    """Each image's rank, score, prediction, confidence and label."""
    lines = client.get(f"/queues/{queue_id}/export?format=jsonl&scope=ranking").splitlines()
    return [json.loads(line) for line in lines]


class Undisturbed:
    """What a run gives with no fault."""

    def __init__(self, install):
        run = Run(install).start_scoring().finish()
        self.path, self.scored = run.path, run.scores()
        self.retrained = run.label().start_retraining().finish().scores()
        # Or a retrain that did nothing would pass for one that survived.
        before, after = ([row["score"] for row in rows] for rows in (self.scored, self.retrained))
        assert len(set(before)) > IMAGES / 2
        assert before != after
