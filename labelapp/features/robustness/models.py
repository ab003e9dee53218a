import math
from functools import cached_property
from typing import Any

from django.db import models

from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Entry, Pool, Segment
from labelapp.core.projects.models import Project

# Keys of a spec that steer the ranking signals, and change no output of the model.
_SIGNAL_KEYS = (
    *("layers", "layer_count", "output_layers", "aggregation"),
    *("input_mutants", "model_mutants"),
)


class RobustnessCheck(models.Model):
    """One model's verification on some labelled images of a pool."""

    class Mode(models.TextChoices):
        FIXED = "fixed", "Given values of ε"
        SEARCH = "search", "Search for an ε that needs branching"
        RADIUS = "radius", "Bracket each image's radius"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="robustness_checks")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    pool = models.ForeignKey(Pool, models.CASCADE, related_name="+")
    selection = models.TextField()  # how the images were chosen, in words
    size = models.PositiveIntegerField()
    mode = models.CharField(max_length=10, choices=Mode)
    epsilons = models.JSONField(default=list)  # rising; empty for a search
    seconds = models.FloatField()  # for each image
    obstacle = models.TextField(blank=True)  # why nothing can be proved of this model
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="repeats")
    parent_name = models.TextField(blank=True)  # of the parent's model, which this check outlives
    parent_revision = models.PositiveIntegerField(null=True)
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")  # the latest
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "robustness check"

    @property
    def name(self) -> str:
        return f"{self.model.name} on {self.pool.name}"

    @property
    def title(self) -> str:
        return f"{self.model.title} on {self.pool.title}"

    @property
    def worst_case_seconds(self) -> float:
        return self.size * self.seconds

    @cached_property
    def is_outdated(self) -> bool:
        """Whether the spec in force makes another function of the model than was verified."""
        current = self.model.revision
        return current is None or _behaviour(current) != _behaviour(self.revision)

    @property
    def parent_sees_other_pixels(self) -> bool:
        """Then the same ε is not the same change to an image."""
        return self.parent is not None and _framing(self.parent.revision) != _framing(self.revision)


def _framing(revision: Revision) -> list[Any]:
    keys = ("resize", "crop", "resample", "crop_rounding")
    return [revision.description.get("input"), *map(revision.spec.get, keys)]


def _behaviour(revision: Revision) -> dict[str, Any]:
    kept = {key: value for key, value in revision.spec.items() if key not in _SIGNAL_KEYS}
    return kept | {"classes": revision.class_ids}


class Target(models.Model):
    """An image of a check. What is verified is the prediction; labels are read when it is shown."""

    owner = models.ForeignKey(RobustnessCheck, models.CASCADE, related_name="targets")
    position = models.PositiveIntegerField()  # in a random order, which the work follows
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    predicted = models.PositiveBigIntegerField(null=True)  # a class id
    is_finished = models.BooleanField(default=False)  # never, while it is misclassified
    # What the parent's check had found: a copy, so that deleting the parent loses nothing.
    before = models.JSONField(null=True)
    sent_in = models.ForeignKey(Segment, models.SET_NULL, null=True, related_name="counterexamples")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "position"], name="unique_target")]


class Attempt(models.Model):
    """One run of the verifier."""

    target = models.ForeignKey(Target, models.CASCADE, related_name="attempts")
    epsilon = models.FloatField()
    verdict = models.CharField(max_length=10)
    seconds = models.FloatField()
    nodes = models.PositiveIntegerField()
    reason = models.TextField(blank=True)
    from_template = models.BooleanField(default=False)
    template_file = models.CharField(max_length=255, blank=True)
    counterexample_file = models.CharField(max_length=255, blank=True)
    mistaken_for = models.PositiveBigIntegerField(null=True)  # a class id
    distance = models.FloatField(null=True)  # the counterexample's largest change, in levels
    # A PNG of the counterexample, if one still fools the model as a pool's image.
    rounded_file = models.CharField(max_length=255, blank=True)
    rounded_digest = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["target", "epsilon"], name="unique_attempt")]

    @property
    def breaks_from(self) -> float:
        """A counterexample may lie well inside its ε. Rounded up, to stay true."""
        if self.distance is None:
            return math.inf
        return min(self.epsilon, math.ceil(1000 * self.distance) / 1000)
