from django.db import models

from labelapp.base.image_urls import ImageUrls, image_urls
from labelapp.base.titles import without_file_ending
from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job
from labelapp.core.projects.models import Project


class Pack(models.Model):
    """Many images' bytes end to end in one file: a file each would make imports slow."""

    project = models.ForeignKey(Project, models.CASCADE)
    file = models.CharField(max_length=255)


class Image(models.Model):
    """Content, unique within a project. It carries the labels."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    digest = models.CharField(max_length=64)
    # Without a pack it stays in place, and is read from one of its originals.
    pack = models.ForeignKey(Pack, models.RESTRICT, null=True, related_name="images")
    offset = models.PositiveBigIntegerField()
    length = models.PositiveBigIntegerField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    ranges = models.JSONField(null=True)  # in which the deep samples of an original are read

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="unique_image")]

    @property
    def urls(self) -> ImageUrls:
        return image_urls(self.pk, self.digest, self.width, self.height)

    @property
    def url(self) -> str:
        """At full size. A page shows one of the two below, and may link to this."""
        return self.urls.image_url

    @property
    def preview_url(self) -> str:
        return self.urls.preview_url

    @property
    def thumbnail_url(self) -> str:
        return self.urls.thumbnail_url


class ComputedFromImage:
    """Marks a model whose rows are no reason to keep an image: they hold none of people's work."""


class Side(ComputedFromImage, models.Model):
    """Whether an image is held out from training, with its near-duplicates. It never changes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    image = models.OneToOneField(Image, models.CASCADE, related_name="side")
    # These are a `Membership` of prioritization.duplicates.groups.
    group = models.BigIntegerField()
    second_group = models.BigIntegerField(null=True)
    is_held_out = models.BooleanField()
    thumbnail = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="sides_in_order")]


class SideIndex(models.Model):
    """A saved search for near-duplicates, over a project's first sides. It can be made again."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    file = models.CharField(max_length=255)
    format = models.CharField(max_length=50)
    last_side = models.BigIntegerField()
    count = models.PositiveIntegerField()


class ExportedLabel(models.Model):
    """When an image's label first left in an export."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    image = models.OneToOneField(Image, models.CASCADE, related_name="+")
    from_pool = models.BigIntegerField(null=True)  # an id that outlives its pool; None if unknown
    at = models.DateTimeField()


class _Undeleted(models.Manager["Pool"]):
    """A large pool's row stays until its last entry has gone."""

    def get_queryset(self) -> "models.QuerySet[Pool]":
        return super().get_queryset().filter(deletion=None)


class Pool(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="pools")
    name = models.CharField(max_length=200)
    size = models.PositiveIntegerField(default=0)  # entries in complete segments
    created_by = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = _Undeleted()

    @property
    def title(self) -> str:
        """As pages and messages show it."""
        return without_file_ending(self.name)


class Segment(models.Model):
    """The entries that one upload or sync added to a pool. They count once it is complete."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="segments")
    job = models.OneToOneField(Job, models.RESTRICT)
    start = models.PositiveIntegerField(default=0)
    size = models.PositiveIntegerField(default=0)
    chunk_size = models.PositiveIntegerField()  # fixed here, so that all its shards line up
    is_complete = models.BooleanField(default=False)
    is_waiting = models.BooleanField(default=False)  # an addition whose start is not yet known
    name = models.TextField(blank=True)  # of the file or folder that was sent
    folder = models.TextField(blank=True)  # put before its names, if some were taken
    moved = models.PositiveIntegerField(default=0)  # entries whose names have that folder so far
    # Entries up to its end, in the whole pool, that repeat an earlier one's image. None: uncounted.
    duplicates = models.PositiveIntegerField(null=True)
    is_older = models.BooleanField(default=False)  # from an earlier release, and not yet read again

    @property
    def entries(self) -> "models.QuerySet[Entry]":
        """Empty until it is complete."""
        stop = self.start + self.size
        return Entry.objects.filter(pool_id=self.pool_id, index__gte=self.start, index__lt=stop)


class Entry(models.Model):
    pool = models.ForeignKey(Pool, models.CASCADE, related_name="entries", db_index=False)
    index = models.PositiveIntegerField()  # its row in the pool's arrays, from 0 without gaps
    file_name = models.TextField()
    image = models.ForeignKey(Image, models.RESTRICT, related_name="entries")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pool", "index"], name="unique_entry")]


class Source(models.Model):
    """The folder or the bucket's prefix that a pool reads in place.

    It outlives its pool for as long as something keeps one of its images, such as a label.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    pool = models.OneToOneField(Pool, models.SET_NULL, null=True, related_name="source")
    location = models.TextField()
    sync_minutes = models.PositiveIntegerField(null=True)  # None: only on request
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest sync
    synced_at = models.DateTimeField(null=True)  # when one last succeeded
    ranges = models.JSONField(default=dict)  # of its deep samples so far, by their kind


class Original(ComputedFromImage, models.Model):
    """A file of a source, or one of its pages, as it was when a sync read it."""

    class State(models.TextChoices):
        PRESENT = "present"
        CHANGED = "changed"
        MISSING = "missing"
        SKIPPED = "skipped"  # It has no image.

    LOST = (State.CHANGED, State.MISSING)

    source = models.ForeignKey(Source, models.CASCADE, related_name="originals", db_index=False)
    path = models.TextField()
    key = models.BigIntegerField()  # a hash of the path, and of the size and time or the ETag
    page = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State)
    image = models.ForeignKey(Image, models.CASCADE, null=True, related_name="originals")
    name = models.TextField(blank=True)  # of its entry
    reason = models.TextField(blank=True)  # why it was skipped

    class Meta:
        indexes = [
            models.Index(fields=["source", "state", "key"], name="originals_by_state"),
            models.Index(fields=["source", "name"], name="originals_by_name"),
        ]

    @property
    def explanation(self) -> str:
        changed = "The file holds something else now. A label stays with what it held."
        return self.reason or (changed if self.state == self.State.CHANGED else "It has gone.")


class Unscored(ComputedFromImage, models.Model):
    """An image that a model had to pass over, since its file had changed or gone."""

    image = models.OneToOneField(Image, models.CASCADE, related_name="+")


class Rejection(models.Model):
    """A file of an upload that is not a readable image, or is in the pool already."""

    segment = models.ForeignKey(Segment, models.CASCADE, related_name="rejections")
    file_name = models.TextField()
    reason = models.TextField()


class Offer(models.Model):
    """Labels that count for nothing until a lead accepts them.

    They came with an upload of images, or in a label file that has no certain reading.
    """

    class Source(models.TextChoices):
        FOLDERS = "folders", "Folders named after classes"
        FILE = "file", "Labels in the upload"
        SENT = "sent", "Label file"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    segment = models.ForeignKey(Segment, models.CASCADE, related_name="offers")
    source = models.CharField(max_length=10, choices=Source)
    # Pairs of an entry's index and a class id, or 0 for none of these, as little-endian int64.
    pairs = models.BinaryField()
    counts = models.JSONField()  # pairs of a class id and how many entries it is given
    problems = models.JSONField()
    name = models.TextField(blank=True, db_default="")  # of its file, where several could be meant
    question = models.TextField(blank=True, db_default="")  # why its mapping is not certain
    # The mapping and its alternatives, which `core.pools.proposals` reads and writes.
    proposal = models.JSONField(null=True)
    codes = models.BinaryField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # that accepts it

    @property
    def title(self) -> str:
        return self.get_source_display() + (f": {self.name}" if self.name else "")

    @property
    def images(self) -> int:
        return sum(count for _, count in self.counts)

    @property
    def is_accepted(self) -> bool:
        return self.job is not None and (self.job.is_active or self.job.state == Job.State.DONE)
