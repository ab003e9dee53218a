from django.db import models

from labelapp.core.classifiers.models import ModelVersion, Revision
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Pool
from prioritization.compression.recipe import Recipe


class Derivation(models.Model):
    """How a version was made from its parent. The figures are 0 until its file is made."""

    model = models.OneToOneField(ModelVersion, models.CASCADE, related_name="derivation")
    prune_percent = models.FloatField()
    int8 = models.BooleanField()
    weights = models.PositiveBigIntegerField(default=0)  # of convolutions and dense layers
    zeros = models.PositiveBigIntegerField(default=0)
    deflated_bytes = models.PositiveBigIntegerField(default=0)
    parent_bytes = models.PositiveBigIntegerField(default=0)
    parent_deflated_bytes = models.PositiveBigIntegerField(default=0)
    measuring_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # latest

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.prune_percent, self.int8)


class Agreement(models.Model):
    """How often a derived version predicts its parent's class, on a random sample of a pool."""

    derivation = models.ForeignKey(Derivation, models.CASCADE, related_name="agreements")
    pool = models.ForeignKey(Pool, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    parent_revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    pool_size = models.PositiveIntegerField()  # at the time
    images = models.PositiveIntegerField()
    agreed = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["derivation", "pool"], name="unique_agreement")
        ]
