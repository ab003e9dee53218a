from django.db import models

from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion, Revision, version_title
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Image
from labelapp.core.projects.models import Category, Project


class Suite(models.Model):
    """Labels as they stood at one moment. It needs no pool, queue or model, and never changes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="suites")
    name = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    chunk_size = models.PositiveIntegerField()  # fixed here, so that all its chunks line up
    pool_name = models.CharField(max_length=200)
    pool_size = models.PositiveIntegerField()
    bugs_of = models.CharField(max_length=200, blank=True)  # a model's name; empty for all labels
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_suite")]


class SuiteEntry(models.Model):
    """A copy of a pool's entry, with its label."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="entries", db_index=False)
    index = models.PositiveIntegerField()  # from 0 without gaps
    file_name = models.TextField()
    image = models.ForeignKey(Image, models.RESTRICT, related_name="suite_entries")
    # Null for "none of these".
    category = models.ForeignKey(Category, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["suite", "index"], name="unique_suite_entry")
        ]


class Evaluation(models.Model):
    """One spec of one model on a suite. Runs share it, and it outlives the model."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="evaluations")
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")
    revision_number = models.PositiveIntegerField()
    missing_class_ids = models.JSONField()  # the suite's classes for which it has no output

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["suite", "revision"], name="unique_evaluation")
        ]


class EvaluationChunk(models.Model):
    evaluation = models.ForeignKey(
        Evaluation, models.CASCADE, related_name="chunks", db_index=False
    )
    start = models.PositiveIntegerField()
    class_ids = models.JSONField()  # predicted, for the entries from `start` on

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluation", "start"], name="unique_evaluation_chunk")
        ]


class SuiteRun(models.Model):
    """A model against a baseline. The names and the result stay when either is deleted."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    suite = models.ForeignKey(Suite, models.CASCADE, related_name="runs")
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    model = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    model_name = models.CharField(max_length=200)
    model_number = models.PositiveIntegerField(null=True)  # None if deleted before it had one
    baseline = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    baseline_name = models.CharField(max_length=200, blank=True)  # empty without one
    baseline_number = models.PositiveIntegerField(null=True)
    evaluation = models.ForeignKey(Evaluation, models.RESTRICT, null=True, related_name="+")
    baseline_evaluation = models.ForeignKey(
        Evaluation, models.RESTRICT, null=True, related_name="+"
    )
    # Rows of a class id (0 for "none of these") and its count of each Change. Null until done.
    counts = models.JSONField(null=True)
    # The count of each Change among the exposed entries. Null if it must be worked out anew.
    exposed_counts = models.JSONField(null=True)
    # The later of the two models', which outlives them.
    may_know_until = models.DateTimeField(null=True)
    not_trained_on_labels = models.BooleanField(default=False)  # as the model's uploader stated
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def name(self) -> str:
        return f"{version_title(self.model_name, self.model_number)} on {self.suite.name}"


class Change(models.TextChoices):
    """Without a baseline, a model stands in for it: every entry is still wrong or still right."""

    REGRESSED = "regressed"
    FIXED = "fixed"
    STILL_WRONG = "still_wrong", "Still wrong"
    STILL_RIGHT = "still_right", "Still right"
