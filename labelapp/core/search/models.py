from django.db import models

from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project


class SearchIndex(models.Model):
    """The vectors of all of a pool's entries, laid out by `prioritization.search.index`."""

    class Kind(models.TextChoices):
        LIKENESS = "likeness"
        WORDS = "words"

    class Source(models.TextChoices):
        ENCODER = "encoder", "an image encoder"
        MODEL = "model", "a model's last hidden layer"
        PIXELS = "pixels", "shapes and colour alone"

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest
    file = models.CharField(max_length=255, blank=True)  # empty until it has been built
    size = models.PositiveIntegerField(default=0)
    left_out = models.PositiveIntegerField(default=0)  # entries whose files could not be read
    source = models.CharField(max_length=10, choices=Source, blank=True)
    source_name = models.TextField(blank=True)  # the embeddings' encoder, or the revision's id
    # What its source was chosen among: the encoder in the settings, and the pool's scoring jobs.
    encoder = models.TextField(blank=True)
    scorings = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pool", "kind"], name="unique_search_index")]


class Phrase(models.Model):
    """Words as an image-text encoder reads them. A project keeps only its latest."""

    LENGTH = 200

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    encoder = models.TextField()
    text = models.TextField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest
    vector = models.BinaryField(default=bytes)  # float16, and empty until it has been computed

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "encoder", "text"], name="unique_phrase")
        ]
