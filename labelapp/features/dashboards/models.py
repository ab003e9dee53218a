from django.db import models

from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job
from labelapp.core.labeling.models import Sample
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.ranking.models import Queue, Ranker


class SignOff(models.Model):
    """A sample that a lead drew to narrow a queue's accuracy."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="sign_offs")
    number = models.PositiveIntegerField()
    ranker = models.ForeignKey(Ranker, models.CASCADE, related_name="+")  # that weighted the draws
    sample = models.OneToOneField(Sample, models.CASCADE, related_name="+")
    planned_width = models.FloatField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "number"], name="unique_sign_off")]


class Snapshot(models.Model):
    """A large pool's dashboard as it stood at one moment. Nothing else reads it."""

    queue = models.OneToOneField(Queue, models.CASCADE, primary_key=True, related_name="+")
    taken_at = models.DateTimeField()
    last_answer = models.PositiveBigIntegerField()
    basis = models.TextField()
    panels = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest


class Replay(models.Model):
    """The loop run again for several methods, on a pool whose labels are all known."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="replays")
    ranker = models.ForeignKey(Ranker, models.CASCADE, related_name="+")  # for its revision
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    methods = models.JSONField()
    budget = models.PositiveIntegerField()
    retrain_every = models.PositiveIntegerField()
    labels_digest = models.CharField(max_length=64)
    images = models.PositiveIntegerField()  # those that someone can tell
    bugs = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)


class Curve(models.Model):
    replay = models.ForeignKey(Replay, models.CASCADE, related_name="curves")
    method = models.CharField(max_length=20)
    pick_is_bug = models.JSONField()  # in the order that the method chose
    note = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["replay", "method"], name="unique_curve")]


class BatchCheck(models.Model):
    """How a batch compared with the pool's earlier ones. It is made once."""

    segment = models.OneToOneField(Segment, models.CASCADE, primary_key=True, related_name="+")
    is_judged = models.BooleanField()  # False if too few images came before it
    changes = models.JSONField()  # each a `Change` of prioritization.exploring.drift
    unfamiliar = models.JSONField()  # entry indices, the strangest first
    is_accepted = models.BooleanField(default=False)  # as normal, by a lead

    @property
    def is_flagged(self) -> bool:
        return bool(self.changes) and not self.is_accepted


class KeptFeatures(models.Model):
    """The model's features that a pool's last batch check read, most of which the next needs."""

    pool = models.OneToOneField(Pool, models.CASCADE, primary_key=True, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    arrays = models.BinaryField()
