from django.db import models

from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import ComputedFromImage, Image, Pool
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue

TAG_LENGTH = 50


class Status(models.TextChoices):
    OPEN = "open"
    ACCEPTED = "accepted"
    FIXED = "fixed"


class Triage(models.Model):
    """A lead's decision on a model's mistake on an image. A bug without one is open.

    It does not say that the image is a bug: the label and the prediction alone do.
    """

    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    status = models.CharField(max_length=10, choices=Status)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "image"], name="unique_triage")]


class Tag(models.Model):
    """On an image. One that names a model shows only while the image is a bug of that model."""

    model = models.ForeignKey(
        ModelVersion, models.CASCADE, null=True, related_name="+", db_index=False
    )
    image = models.ForeignKey(Image, models.CASCADE, related_name="tags")
    name = models.CharField(max_length=TAG_LENGTH)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model", "image", "name"], name="unique_tag"),
            models.UniqueConstraint(
                fields=["image", "name"], condition=models.Q(model=None), name="unique_image_tag"
            ),
        ]


class Relabelling(models.Model):
    """Reviews that a lead gave at once. The row goes when they are undone."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    label = models.TextField()  # as the page named it
    images = models.PositiveIntegerField()
    # Its reviews are all of the project's answers with ids between these, the last included.
    after_answer = models.PositiveBigIntegerField()
    last_answer = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)


class Computed(models.Model):
    """What a job works out on request. A result in another format counts as missing."""

    FORMAT_VERSION: int

    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest
    format_version = models.PositiveSmallIntegerField(null=True)  # null until there is a result

    class Meta:
        abstract = True

    @property
    def is_ready(self) -> bool:
        return self.format_version == self.FORMAT_VERSION

    @property
    def is_under_way(self) -> bool:
        return bool(self.job and self.job.is_active)


class Survey(Computed):
    """A queue's map, with what it was computed from."""

    FORMAT_VERSION = 1

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")
    size = models.PositiveIntegerField(default=0)
    fingerprint = models.CharField(max_length=64, blank=True)  # of which entries were bugs or right
    arrays = models.BinaryField(default=bytes)  # the sample's points


class Theme(models.Model):
    """A kind of failure in a queue. Its `Grouping` says which entries it has."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    queue = models.ForeignKey(Queue, models.CASCADE, related_name="themes")
    made_name = models.TextField()
    given_name = models.CharField(max_length=200, blank=True, default="")
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="parts")
    anchors = models.JSONField(default=list)  # the indices of its most typical entries
    # A lead has worked on it. Its anchors then stay, so that it goes on meaning the same.
    is_kept = models.BooleanField(default=False)

    @property
    def name(self) -> str:
        return self.given_name or self.made_name

    title = name


class Grouping(Computed):
    """Which theme each of a queue's entries resembles, with what that was computed from."""

    FORMAT_VERSION = 1

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    basis = models.CharField(max_length=64, blank=True)  # a digest of all but the labels
    bugs = models.PositiveIntegerField(default=0)  # confirmed by then
    theme_ids = models.JSONField(default=list)  # by the numbers in the file
    file = models.CharField(max_length=255, blank=True)
    previous_file = models.CharField(max_length=255, blank=True)  # for a request that reads it


class Heatmap(ComputedFromImage, Computed):
    """What a model looked at in an image. It holds for as long as the model's spec does."""

    FORMAT_VERSION = 1

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    found = models.JSONField(default=dict)  # an `OcclusionMap`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "image"], name="unique_heatmap")]


class Graph(ComputedFromImage, Computed):
    """An image's activation graph. It holds for as long as the model's spec does."""

    FORMAT_VERSION = 1

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    layers = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "image"], name="unique_graph")]


class Suspicion(Computed):
    """A queue's labels, ranked by how likely they are wrong."""

    FORMAT_VERSION = 1

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    basis = models.CharField(max_length=64, blank=True)  # the ranking that it followed
    file = models.CharField(max_length=255, blank=True)
    previous_file = models.CharField(max_length=255, blank=True)  # for a request that reads it


class TrainingPicks(models.Model):
    """The images that a lead last picked to train on. The job fills in the rest."""

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    wanted = models.PositiveIntegerField(default=0)
    filters = models.JSONField(default=dict)  # the image browser's
    entries = models.JSONField(default=list)  # their indices, the most useful first
