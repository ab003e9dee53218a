from django.db import models

from labelapp.core.projects.models import Project

DASHBOARD_HANDLER = "labelapp.features.dashboards.panels.refresh"
RETRAIN_HANDLER = "labelapp.workflows.scoring.retraining.rerank"
SCORING_HANDLER = "labelapp.workflows.scoring.planning.plan_scoring"


class Lane(models.TextChoices):
    """A Celery queue. XGBoost loads in `ranking` and torch in the others, never both together."""

    INFERENCE = "inference"
    RANKING = "ranking"
    VERIFYING = "verifying"  # One proof can take an hour, which scoring must not wait for.


class Job(models.Model):
    """What a user waits for. It is done when its last step is."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    title = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    error = models.TextField(blank=True)
    warnings = models.JSONField(default=list)
    devices = models.JSONField(default=list)  # each device and precision that its models ran in
    arguments = models.JSONField(default=dict)
    # The dotted path of a function that removes what an unfinished job leaves behind.
    cleanup = models.CharField(max_length=200, blank=True)
    waits_for = models.ManyToManyField("self", symmetrical=False, related_name="dependants")
    # The handler and arguments that it began with, which tell what kind of job it is.
    first_step = models.JSONField(default=dict)
    # What was left to do when it stopped, if a retry can go on from there.
    unfinished_steps = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def is_cleaning_up(self) -> bool:
        """It was cancelled or passed a limit, and ends once its leftovers are removed."""
        return self.is_active and bool(self.error)

    @property
    def is_retrain(self) -> bool:
        return self.first_step.get("handler") == RETRAIN_HANDLER

    @property
    def is_scoring(self) -> bool:
        return self.first_step.get("handler") == SCORING_HANDLER


class Step(models.Model):
    """An idempotent piece of a job. The row exists until the piece is done."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="steps", db_index=False)
    lane = models.CharField(max_length=10, choices=Lane)
    handler = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    phase = models.PositiveSmallIntegerField(default=0)  # a job's phases run one after another
    weight = models.PositiveIntegerField(default=0)  # its share of the job's total
    turn = models.PositiveIntegerField(default=0)  # lower goes first, so short jobs pass long ones
    # Steps that the job can do without share a sentence, which it reports if one of them fails.
    if_it_fails = models.TextField(blank=True)
    extra_seconds = models.PositiveIntegerField(default=0)  # that it may take beyond STEP_SECONDS
    # Null until its phase begins. While a worker holds the step, the end of that worker's lease.
    available_at = models.DateTimeField(null=True)
    owner = models.UUIDField(null=True)
    worker = models.CharField(max_length=255, blank=True)  # the name of the last to take it
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = [
            # Taking a step passes over no later phase, and finishing one over none of its own.
            models.Index(
                fields=["lane", "turn", "id"],
                condition=models.Q(available_at__isnull=False),
                name="open_steps",
            ),
            models.Index(fields=["job", "phase", "available_at"]),
        ]


class Worker(models.Model):
    """A Celery worker's heartbeat, in one of its lanes."""

    name = models.CharField(max_length=255)
    lane = models.CharField(max_length=10, choices=Lane)
    device = models.CharField(max_length=50, blank=True)  # empty until it has chosen one
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "lane"], name="unique_worker")]


USABLE = (*Job.ACTIVE, Job.State.DONE)
