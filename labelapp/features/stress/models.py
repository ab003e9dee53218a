from django.db import models

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Entry, Image, Pool
from prioritization.scenarios import SCENARIOS


class Recipe(models.Model):
    """How a stress pool was made. In every other respect it is an ordinary pool."""

    pool = models.OneToOneField(Pool, models.CASCADE, related_name="recipe")
    source = models.ForeignKey(Pool, models.SET_NULL, null=True, related_name="+")
    model = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    scenario = models.CharField(max_length=20)
    max_images = models.PositiveIntegerField()
    failure_share = models.FloatField()
    flips = models.BooleanField(default=False)

    @property
    def title(self) -> str:
        return SCENARIOS[self.scenario].title

    @property
    def failures(self) -> int:
        return self.origins.filter(is_failure=True).count()


class Origin(models.Model):
    """The labelled image that a stress pool's entry came from."""

    recipe = models.ForeignKey(Recipe, models.CASCADE, related_name="origins")
    entry = models.OneToOneField(Entry, models.CASCADE, related_name="+")
    source = models.ForeignKey(Image, models.CASCADE, related_name="+")
    is_failure = models.BooleanField()
