from django.db import models

from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project


class Deletion(models.Model):
    """A project or a pool that nobody sees any more, and whose rows are going a batch at a time."""

    project = models.OneToOneField(Project, models.CASCADE, null=True)
    pool = models.OneToOneField(Pool, models.CASCADE, null=True)
