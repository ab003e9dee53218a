from typing import Any

import numpy as np
from django.db import models
from django.utils import timezone

from labelapp.base.titles import without_file_ending
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project


def version_title(name: str, number: int | None) -> str:
    return f"{without_file_ending(name)} (v{number})" if number else name


class ModelVersion(models.Model):
    """Weights that never change, or a table of predictions. Usable once it has a revision."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="model_versions")
    name = models.CharField(max_length=200)
    number = models.PositiveIntegerField()  # from 1 in each project, in the order of upload
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    file = models.CharField(max_length=255, blank=True)
    file_bytes = models.PositiveBigIntegerField()
    hub_name = models.CharField(max_length=200, blank=True, default="")  # where the file came from
    carries_code = models.BooleanField(default=False)
    is_table = models.BooleanField(default=False, db_default=False)
    job = models.OneToOneField(Job, models.RESTRICT)
    revising_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # latest
    created_by = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)
    # It may have learnt the labels that were exported by then: at its upload, or at that of the
    # model which the app derived it from. None if the uploader stated that it learnt none.
    may_know_until = models.DateTimeField(null=True, default=timezone.now)
    # While a lead has yet to confirm them: each output's name, with a class's id or None.
    proposed_classes = models.JSONField(null=True)

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="unique_version")]

    @property
    def bare_name(self) -> str:
        return without_file_ending(self.name)

    @property
    def title(self) -> str:
        """As pages and messages show it. No other model of the project has the same."""
        return version_title(self.name, self.number)

    @property
    def not_trained_on_labels(self) -> bool:
        return self.may_know_until is None

    @property
    def revision(self) -> "Revision | None":
        return self.revisions.order_by("number").last()


class Revision(models.Model):
    """One spec of a model, which has been shown to load and run, or a table's rows so far."""

    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    given = models.JSONField(default=dict)  # the keys that people stated
    spec = models.JSONField()  # those, completed from the model's own and the defaults
    class_ids = models.JSONField()  # the project's class for each of the model's outputs
    description = models.JSONField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "number"], name="unique_revision")]

    def classes_of(self, predicted: np.ndarray) -> np.ndarray:
        """The class id for each of these outputs. NO_PREDICTION and NO_ROW stay."""
        ids = np.array(self.class_ids)[predicted.clip(min=0)]
        return np.where(predicted < 0, predicted, ids).astype(np.int32)

    @property
    def has_scores(self) -> bool:
        """False for a table that gives only each image's class, and so no second choice."""
        return self.description.get("kind") != "classes"

    @property
    def stated(self) -> dict[str, Any]:
        """The spec that gives this revision again.

        That is `given` and, if it was made before its file was read as it is now, the `kept` keys.
        """
        return dict(self.description.get("kept", {}) | self.given)

    @property
    def is_multi_label(self) -> bool:
        return self.stated.get("single_label") is False

    @property
    def has_too_few_layers(self) -> bool:
        """Then it has no ActGraph features."""
        layers = self.description.get("layers")
        return layers is not None and len(layers) <= self.spec["output_layers"]


class TablePart(models.Model):
    """The rows that one file added to a table of predictions. See `tables.rows`."""

    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="table_parts")
    number = models.PositiveIntegerField()  # of the first revision that has it
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    name = models.TextField()  # of the file that was sent
    for_pool = models.BigIntegerField(null=True)  # an id that outlives its pool; None for any
    rows = models.PositiveIntegerField()
    file = models.CharField(max_length=255)
    names_file = models.CharField(max_length=255)
    links = models.BinaryField(default=b"")  # each row's image; empty until one has been found
    matched = models.PositiveIntegerField(default=0)  # the rows that have one
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model", "number"], name="unique_table_part")
        ]


class Check(models.Model):
    """The latest trial of a model's preprocessing on a sample of one pool."""

    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="checks")
    pool = models.ForeignKey(Pool, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # What the result is of. Null until the first run has ended.
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    labels_seen = models.PositiveIntegerField(default=0)  # the pool's labelled entries at the time
    result = models.JSONField(default=dict)
    samples = models.JSONField(default=list)  # with their pictures: defer it where they are unused
    trial = models.JSONField(default=dict)  # the model's outputs on the sample so far
    asked = models.JSONField(default=list)  # the indices of the entries that a lead had labelled

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "pool"], name="unique_check")]
