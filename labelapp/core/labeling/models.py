from django.db import models
from django.db.models import Q

from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import ComputedFromImage, Entry, Image, Pool
from labelapp.core.projects.models import Category, Project
from labelapp.core.ranking.models import Queue


class Purpose(models.TextChoices):
    RANKED = "ranked"
    AUDIT = "audit"
    SIGN_OFF = "sign_off"
    COMPARISON = "comparison"  # two versions disagree on the image
    CHECK = "check"  # two presets of a preprocessing check disagree on the image
    SLICE = "slice"  # served while its queue was narrowed: see `focus`
    TRAINING = "training"  # picked to train on
    SECOND = "second"
    GOLD = "gold"  # tests the person, and says nothing about the image
    REVIEW = "review"
    IMPORT = "import"


class Outcome(models.TextChoices):
    CLASS = "class"
    NONE_OF_THESE = "none_of_these"
    CANNOT_TELL = "cannot_tell"
    SKIP = "skip"
    UNDO = "undo"


# The outcomes that say something about the image.
VERDICTS = (Outcome.CLASS, Outcome.NONE_OF_THESE, Outcome.CANNOT_TELL)


class QueueSettings(models.Model):
    """How a lead runs a queue. Read it through `selectors.settings_of`."""

    class State(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    queue = models.OneToOneField(Queue, models.CASCADE, primary_key=True, related_name="+")
    instructions = models.TextField(blank=True)
    show_prediction = models.BooleanField(default=False)
    budget = models.PositiveIntegerField(null=True)  # in standing answers; None for no limit
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    assignees = models.ManyToManyField(User, related_name="+")  # nobody means every member
    second_share = models.FloatField(default=0)
    second_for_bugs = models.BooleanField(default=False)
    bugs_judged_on = models.CharField(max_length=255, blank=True)  # the predictions' file
    gold_share = models.FloatField(default=0)
    gold_from_reviews = models.BooleanField(default=True)
    gold_from_imports = models.BooleanField(default=True)
    # The queue that a lead switched to. It serves this one's people while this one is closed.
    successor = models.ForeignKey(Queue, models.SET_NULL, null=True, related_name="+")
    has_switched = models.BooleanField(default=False)  # ever, from or to another
    # An annotator started it, and no lead has taken it over: see `governing`.
    is_governed = models.BooleanField(default=False)


class Tally(models.Model):
    """A queue's running counts, so that no claim or answer has to count labels."""

    queue = models.OneToOneField(Queue, models.CASCADE, primary_key=True, related_name="+")
    spent = models.IntegerField()  # standing verdicts given through the queue, or governed by it
    since_retrain = models.IntegerField(default=0)  # verdicts since one was asked for
    bugs = models.IntegerField(default=0)
    predictions_file = models.CharField(max_length=255, blank=True)  # what `bugs` was counted on


class Item(models.Model):
    """One entry, served to one person. It outlives its lease, so a late answer is still kept."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="items")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    purpose = models.CharField(max_length=10, choices=Purpose)
    position = models.PositiveBigIntegerField()  # in the order served; simultaneous ones may tie
    ranker_version = models.PositiveIntegerField()
    reason = models.TextField(blank=True)  # shown only after the answer
    served_at = models.DateTimeField(auto_now_add=True)
    # In an annotator's own queue: the lead's queue under whose rules it was served.
    governor = models.ForeignKey(Queue, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(
                fields=["queue", "purpose"],
                condition=Q(purpose__in=["second", "gold"]),
                name="checks_served",
            )
        ]


class DeletedQueue(models.Model):
    """Stands in for a queue, under its id, for the desks that still call it."""

    id = models.BigIntegerField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    pool_id = models.BigIntegerField()  # The pool may be gone too.
    successor = models.ForeignKey(Queue, models.SET_NULL, null=True, related_name="+")

    class Meta:
        verbose_name = "queue"  # so that a refusal tells an outsider nothing


class OrphanItem(ComputedFromImage, models.Model):
    """An item of a deleted queue, under its id. It can be answered as long as its image is kept."""

    id = models.BigIntegerField(primary_key=True)
    queue = models.ForeignKey(DeletedQueue, models.CASCADE, related_name="+")
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    purpose = models.CharField(max_length=10, choices=Purpose)
    position = models.PositiveBigIntegerField()
    ranker_version = models.PositiveIntegerField()


class Lease(models.Model):
    FIRST_SLOT, SECOND_SLOT, GOLD_SLOTS_FROM = 0, 1, 2

    image = models.ForeignKey(Image, models.CASCADE, related_name="leases", db_index=False)
    slot = models.PositiveSmallIntegerField(default=0)
    item = models.OneToOneField(Item, models.CASCADE, related_name="lease")
    queue = models.ForeignKey(Queue, models.CASCADE, related_name="+")  # that serves it now
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["image", "slot"], name="unique_lease")]


class Answer(models.Model):
    """Append-only: a correction or an undo is a new row that supersedes an old one."""

    image = models.ForeignKey(Image, models.PROTECT, related_name="answers")
    outcome = models.CharField(max_length=15, choices=Outcome)
    category = models.ForeignKey(Category, models.PROTECT, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    import_job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    purpose = models.CharField(max_length=10, choices=Purpose)
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="answers")
    queue = models.ForeignKey(Queue, models.SET_NULL, null=True, related_name="answers")
    position = models.PositiveBigIntegerField(null=True)
    ranker_version = models.PositiveIntegerField(null=True)
    supersedes = models.OneToOneField("self", models.PROTECT, null=True, related_name="successor")
    key = models.CharField(max_length=200, blank=True)
    bug_number = models.PositiveIntegerField(null=True)  # as its feedback gave it
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["image", "user"], name="answers_by_image_and_user")]
        constraints = [
            models.UniqueConstraint(
                fields=["queue", "user", "key"], condition=~Q(key=""), name="unique_answer_key"
            ),
            models.CheckConstraint(
                condition=Q(outcome="class", category__isnull=False)
                | (~Q(outcome="class") & Q(category__isnull=True)),
                name="only_class_answers_have_a_class",
            ),
        ]


class Repeat(models.Model):
    """An import said what another's answer says already, which so outlives that one's undoing."""

    import_job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    answer = models.ForeignKey(Answer, models.CASCADE, related_name="+")
    last_answer = models.PositiveBigIntegerField()  # the id of the image's newest answer by then


class Label(models.Model):
    """What an image's answers settle on.

    The row appears with the image's first verdict, so its id tells whether the image was among
    those that an audit was drawn from: see `draw_audits`. Only `audits.forget_labels` removes it.
    """

    class State(models.TextChoices):
        CLASS = "class"
        NONE_OF_THESE = "none_of_these"
        CANNOT_TELL = "cannot_tell"
        DISPUTED = "disputed"
        WITHDRAWN = "withdrawn"  # every verdict was undone: the image is asked again

    SETTLED = (State.CLASS, State.NONE_OF_THESE)

    image = models.OneToOneField(Image, models.PROTECT, related_name="label")
    state = models.CharField(max_length=15, choices=State)
    category = models.ForeignKey(Category, models.PROTECT, null=True, related_name="+")
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")  # what found it
    # That of the answer which found it. Unlike the item, it outlives the queue.
    purpose = models.CharField(max_length=10, choices=Purpose, blank=True)


class Coverage(models.Model):
    """The entries that a table of predictions had rows for, when its queue drew some audits."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="coverages")
    digest = models.CharField(max_length=64)
    bits = models.BinaryField()  # one for each entry

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pool", "digest"], name="unique_coverage")]


class Audit(models.Model):
    """An entry drawn uniformly from those of its pool that had no Label row."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="audits")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    pool_size = models.PositiveIntegerField()  # it was drawn from the first so many entries
    last_label = models.PositiveBigIntegerField()  # the newest Label's id at the draw
    # If set, it was drawn from these entries alone.
    coverage = models.ForeignKey(Coverage, models.CASCADE, null=True, db_index=False)
    is_open = models.BooleanField(default=True)

    class Meta:
        indexes = [
            models.Index(fields=["pool"], condition=Q(is_open=True), name="open_audits"),
            models.Index(fields=["pool", "pool_size"], name="audits_by_pool_size"),
        ]


class AuditExclusion(models.Model):
    """Entries that some audits could not draw, for labels whose import has since been undone."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="audit_exclusions")
    # It holds for the audits whose `last_label` is at least the one, and id at most the other.
    from_label = models.PositiveBigIntegerField()
    last_audit = models.PositiveBigIntegerField()
    entries = models.JSONField()  # their indices


class Sample(models.Model):
    """Entries without an answer, drawn at once and by weight. Like audits, it serves any model."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="samples")
    pool_size = models.PositiveIntegerField()
    last_label = models.PositiveBigIntegerField()
    arrays = models.BinaryField()  # see `evidence.draws_of`
    asked = models.PositiveIntegerField(null=True)  # how far it came, if it was cancelled


class RequestedEntry(models.Model):
    """An entry to serve before any ranked pick. It is open while its image has no verdict."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="requested_entries")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    purpose = models.CharField(max_length=10, choices=Purpose)
    is_open = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "queue"], name="unique_request")]
        indexes = [
            models.Index(fields=["queue", "id"], condition=Q(is_open=True), name="open_requests")
        ]


class Focus(models.Model):
    """A part of the pool to which a queue was narrowed. It stays, as its draws are evidence."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="focuses")
    title = models.TextField()  # It may be metadata or a prediction, so only leads see it.
    is_on = models.BooleanField(default=True)
    pool_size = models.PositiveIntegerField()
    arrays = models.BinaryField()  # see `focus._arrays_of`


class SecondRequest(models.Model):
    """An image with one answer, which waits for another person's."""

    image = models.OneToOneField(Image, models.CASCADE, related_name="+")
    queue = models.ForeignKey(Queue, models.CASCADE, related_name="second_requests", db_index=False)
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    first_user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["queue", "first_user", "id"], name="seconds_by_first_user")]


class ReviewRequest(ComputedFromImage, models.Model):
    """A suspect label that a lead sent to Review. It stands until the image has a review."""

    image = models.OneToOneField(Image, models.CASCADE, related_name="review_request")
    # The label as it was sent. Null for "none of these".
    category = models.ForeignKey(Category, models.CASCADE, null=True, related_name="+")


class GoldImage(models.Model):
    """An image of a queue's pool whose label is trusted enough to test people against."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="gold_images", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="+", db_index=False)
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    is_chosen = models.BooleanField(default=False)  # by a lead, and not for its label's source
    lot = models.FloatField()  # its place in a random order

    class Meta:
        constraints = [models.UniqueConstraint(fields=["image", "queue"], name="unique_gold")]
        indexes = [models.Index(fields=["queue", "lot"], name="gold_by_lot")]
