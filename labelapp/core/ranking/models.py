from django.db import models

from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import ComputedFromImage, Entry, Image, Pool, Segment
from labelapp.core.projects.models import Project


class Queue(models.Model):
    """One model on one pool."""

    class Kind(models.TextChoices):
        RANKED = "ranked"  # serves the likeliest bugs first
        COMPARISON = "comparison"  # serves, in random order, where the model and `baseline` differ

    project = models.ForeignKey(Project, models.CASCADE, related_name="queues")
    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="queues")
    pool = models.ForeignKey(Pool, models.CASCADE, related_name="queues")
    given_name = models.CharField(max_length=200, blank=True, default="")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.RANKED)
    baseline = models.ForeignKey(ModelVersion, models.CASCADE, null=True, related_name="+")
    reference = models.ForeignKey(Pool, models.SET_NULL, null=True, related_name="+")
    method = models.CharField(max_length=20)
    audit_share = models.FloatField(null=True)  # None starts high, and falls as audits add up
    encoder = models.TextField(blank=True)  # the second opinion's; empty without one
    embeds_all = models.BooleanField(default=False)  # also on a CPU
    mutant_counts = models.JSONField(default=dict)  # PRIMA's, where they replace the spec's
    peers_tried = models.JSONField(default=list)  # revisions that it has asked to have scored
    job = models.ForeignKey(Job, models.RESTRICT, related_name="+")  # the latest scoring job
    retrain_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    ranker = models.ForeignKey("Ranker", models.SET_NULL, null=True, related_name="+")
    retrain_asked_at_answer = models.PositiveBigIntegerField(default=0)
    served = models.PositiveBigIntegerField(default=0)  # items so far: the next one's position
    opened_at_label = models.PositiveBigIntegerField(default=0)  # the newest at its first item
    head_end = models.PositiveIntegerField(default=0)  # the rank at which the head goes on
    head_is_whole = models.BooleanField(default=False)  # no unlabelled image is outside the head
    created_by = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(kind="comparison", baseline__isnull=False)
                | models.Q(kind="ranked", baseline__isnull=True),
                name="only_comparisons_have_a_baseline",
            )
        ]

    @property
    def is_comparison(self) -> bool:
        return self.kind == self.Kind.COMPARISON

    @property
    def name(self) -> str:
        against = f" against {self.baseline.name}" if self.baseline else ""
        return self.given_name or f"{self.model.name}{against} on {self.pool.name}"

    @property
    def title(self) -> str:
        """As pages and messages show it."""
        against = f" against {self.baseline.title}" if self.baseline else ""
        return self.given_name or f"{self.model.title}{against} on {self.pool.title}"

    @property
    def versions(self) -> tuple[ModelVersion, ModelVersion]:
        """Of a comparison: the old one and the new one."""
        assert self.baseline
        return self.baseline, self.model

    @property
    def weighs_other_opinions(self) -> bool:
        """Whether its method has a use for other models and the second opinion."""
        return self.method == "auto"

    @property
    def second_opinion(self) -> bool | None:
        """As `create_queue` takes it."""
        return (self.embeds_all or None) if self.encoder else False

    @property
    def scored_pools(self) -> list[Pool]:
        return [self.pool, self.reference] if self.reference else [self.pool]


class Shard(models.Model):
    """One stage's signals for a run of entries. Queues on the same model and pool share it."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="shards")
    segment = models.ForeignKey(Segment, models.CASCADE, related_name="shards")
    stage = models.CharField(max_length=20)
    start = models.PositiveIntegerField()
    stop = models.PositiveIntegerField()
    file = models.CharField(max_length=255)
    device = models.CharField(max_length=50)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["revision", "segment", "stage", "start"], name="unique_shard"
            )
        ]


class EmbeddingPack(models.Model):
    """Many images' embeddings as one array, with the time that they took."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    encoder = models.TextField()
    file = models.CharField(max_length=255)
    count = models.PositiveIntegerField()
    width = models.PositiveIntegerField()
    seconds = models.FloatField()
    # Made at another size or from another output than today's, so never to be mixed with those.
    is_outdated = models.BooleanField(default=False)


class Embedding(ComputedFromImage, models.Model):
    """Where an image's embedding lies. Every model and pool shares it."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="embeddings", db_index=False)
    encoder = models.TextField()
    pack = models.ForeignKey(EmbeddingPack, models.CASCADE, related_name="+")
    row = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["image", "encoder"], name="unique_embedding")
        ]


class Ranker(models.Model):
    """One version of a queue's ranking, with the model that made it."""

    OTHER_PIXELS = "other pixels"  # its fingerprint, once one of its images is decoded differently

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="rankers")
    version = models.PositiveIntegerField()
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    baseline_revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    stages = models.JSONField()
    peers = models.JSONField(default=list)  # the names of the other models that it consulted
    second_opinion = models.BooleanField(default=False)
    fingerprint = models.CharField(max_length=64)  # of everything that the ranking depends on
    last_answer = models.PositiveBigIntegerField()  # it saw the labels as they stood at this id
    # New verdicts after which it is due, or sooner by the setting. None if it never is.
    retrain_after = models.PositiveIntegerField(null=True)
    served_before = models.PositiveBigIntegerField()
    report = models.JSONField()
    file = models.CharField(max_length=255, blank=True)  # empty when nothing was learnt
    predictions_file = models.CharField(max_length=255)
    order_file = models.CharField(max_length=255, blank=True)  # kept for the last two versions
    reasons_file = models.CharField(max_length=255, blank=True)  # likewise, if the method has any
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "version"], name="unique_ranker")]

    @property
    def saw_other_pixels(self) -> bool:
        return self.fingerprint == self.OTHER_PIXELS

    @property
    def scores_are_chances(self) -> bool:
        return "expected_bugs" in self.report


class Candidate(models.Model):
    """The head of a queue's ranking. The rest stays in the ranker's order file."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="head", db_index=False)
    rank = models.PositiveIntegerField()
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "rank"], name="unique_rank")]
