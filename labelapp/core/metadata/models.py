from django.db import models

from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Pool


class StoredColumn(models.Model):
    """A column of a table, or one that was read from the images' EXIF tags."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="columns", db_index=False)
    name = models.CharField(max_length=200)
    cells_file = models.CharField(max_length=255)  # as given, to be binned again with later rows
    kind = models.CharField(max_length=10)
    doubt = models.TextField(blank=True)
    values = models.JSONField()
    codes = models.BinaryField()  # compressed int16 by entry index, for as many as there then were
    images = models.PositiveIntegerField()  # that have a value

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pool", "name"], name="unique_column")]


class ExifReading(models.Model):
    pool = models.OneToOneField(Pool, models.CASCADE, primary_key=True, related_name="+")
    size = models.PositiveIntegerField(default=0)  # entries whose tags have been read
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
