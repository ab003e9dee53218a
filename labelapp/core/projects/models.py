from django.db import models

from labelapp.core.accounts.models import User


class Role(models.IntegerChoices):
    """Each role may do all that the ones below it may."""

    ANNOTATOR = 1
    LEAD = 2
    ADMIN = 3


class Project(models.Model):
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    archived_at = models.DateTimeField(null=True)

    @property
    def title(self) -> str:
        return self.name


class Category(models.Model):
    """One of a project's classes. Labels point to its id, so they survive a new name."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="categories")
    name = models.CharField(max_length=200)
    position = models.PositiveIntegerField()
    description = models.TextField(blank=True, default="")
    examples = models.ManyToManyField("pools.Image", related_name="+")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_class")]


class FormerName(models.Model):
    """What a class was called. Answers that were unsent at the time still use it."""

    category = models.ForeignKey(Category, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=200)
    until = models.DateTimeField(auto_now_add=True)


class DeletedName(models.Model):
    """A name, present or former, of a class that was deleted: see `deleted_classes`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    class_name = models.CharField(max_length=200)
    until = models.DateTimeField(auto_now_add=True)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="unique_member")]


class Invitation(models.Model):
    """A one-time link into a project or, with no project, to the first site admin's account."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    created_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
