from enum import StrEnum
from typing import Self

from django.db import models

from labelapp.core.jobs import clock
from labelapp.core.projects.models import Project


class Lane(models.TextChoices):
    """A Celery queue. XGBoost loads in `ranking` and torch in the others, never both together."""

    INFERENCE = "inference"
    RANKING = "ranking"
    VERIFYING = "verifying"  # One proof can take an hour, which scoring must not wait for.


class Task(StrEnum):
    """The Celery task for each kind of step, and its lane. `labelapp.tasks` defines them.

    Jobs store these names, so changing one takes a data migration.
    """

    lane: Lane

    def __new__(cls, name: str, lane: Lane) -> Self:
        task = str.__new__(cls, name)
        task._value_, task.lane = name, lane
        return task

    IMPORT_SEGMENT = "importing.import_segment", Lane.INFERENCE
    SYNC_SOURCE = "importing.sync_source", Lane.INFERENCE
    IMPORT_LABEL_FILE = "importing.import_label_file", Lane.INFERENCE
    IMPORT_OFFER = "importing.import_offer", Lane.INFERENCE
    IMPORT_METADATA = "importing.import_metadata", Lane.INFERENCE
    READ_EXIF = "importing.read_exif", Lane.INFERENCE
    UNDO_IMPORT = "importing.undo_import", Lane.INFERENCE
    CHOOSE_SIDES = "importing.choose_sides", Lane.INFERENCE
    INDEX_SIDES = "importing.index_sides", Lane.INFERENCE
    DISCARD_SEGMENT = "importing.discard_segment", Lane.INFERENCE
    DISCARD_ENTRIES = "importing.discard_entries", Lane.INFERENCE
    DISCARD_LABEL_FILE = "importing.discard_label_file", Lane.INFERENCE
    CHECK_MODEL = "specs.check_model", Lane.INFERENCE
    CHECK_REVISION = "specs.check_revision", Lane.INFERENCE
    REREAD_MODEL = "specs.reread_model", Lane.INFERENCE
    DISCARD_MODEL = "specs.discard_model", Lane.INFERENCE
    ADD_TABLE_ROWS = "specs.add_table_rows", Lane.INFERENCE
    DISCARD_TABLE_ROWS = "specs.discard_table_rows", Lane.INFERENCE
    CHECK_PREPROCESSING = "preprocessing.run_check", Lane.INFERENCE
    PLAN_SCORING = "scoring.plan_scoring", Lane.RANKING
    PLAN_NEW_PEERS = "scoring.plan_new_peers", Lane.RANKING
    SCORE_CHUNK = "scoring.score_chunk", Lane.INFERENCE
    PLAN_EMBEDDING = "scoring.plan_embedding", Lane.INFERENCE
    EMBED_CHUNK = "scoring.embed_chunk", Lane.INFERENCE
    RENEW_SIGNALS = "scoring.renew_signals", Lane.INFERENCE
    RERANK = "scoring.rerank", Lane.RANKING
    DERIVE_MODEL = "compression.derive", Lane.INFERENCE
    MEASURE_AGREEMENT = "compression.measure_agreement", Lane.INFERENCE
    REFRESH_DASHBOARD = "dashboards.refresh", Lane.RANKING
    CHECK_BATCHES = "dashboards.check_batches", Lane.RANKING
    PLAN_REPLAY = "dashboards.plan_replay", Lane.RANKING
    REPLAY_METHOD = "dashboards.replay_method", Lane.RANKING
    SIMULATE_DEMO = "demo.simulate", Lane.RANKING
    COMPUTE_HEATMAP = "explore.compute_heatmap", Lane.INFERENCE
    COMPUTE_GRAPH = "explore.compute_graph", Lane.INFERENCE
    SURVEY_QUEUE = "explore.survey_queue", Lane.RANKING
    PLAN_SEARCH_INDEX = "search.plan_index", Lane.INFERENCE
    EMBED_FOR_SEARCH = "search.embed_chunk", Lane.INFERENCE
    BUILD_SEARCH_INDEX = "search.build_index", Lane.INFERENCE
    EMBED_PHRASES = "search.embed_phrases", Lane.INFERENCE
    PREDICT_CHECKED_IMAGES = "robustness.predict_images", Lane.VERIFYING
    VERIFY_IMAGE = "robustness.verify_image", Lane.VERIFYING
    PLAN_STRESS_POOL = "stress.plan_pool", Lane.RANKING
    MAKE_STRESS_CHUNK = "stress.make_chunk", Lane.INFERENCE
    FINISH_STRESS_POOL = "stress.finish_pool", Lane.RANKING
    RANK_SUSPECTS = "suspects.rank_labels", Lane.RANKING
    PICK_FOR_TRAINING = "training.pick_images", Lane.RANKING
    PLAN_SUITE_RUN = "suites.plan_run", Lane.INFERENCE
    PREDICT_SUITE_CHUNK = "suites.predict_chunk", Lane.INFERENCE
    COUNT_SUITE_CHANGES = "suites.count_changes", Lane.INFERENCE
    FIND_THEMES = "themes.find_themes", Lane.RANKING


LANE_OF: dict[str, Lane] = {task: task.lane for task in Task}  # by the name that a row stores
BACKGROUND_TURN = 2**30  # Steps from this turn on wait for all other work.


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
    current_pass = models.JSONField(null=True)  # over its images: see `progress`
    error = models.TextField(blank=True)
    warnings = models.JSONField(default=list)
    devices = models.JSONField(default=list)  # each device and precision that its models ran in
    arguments = models.JSONField(default=dict)
    # The task that removes what an unfinished job leaves behind.
    cleanup = models.CharField(max_length=200, blank=True)
    waits_for = models.ManyToManyField("self", symmetrical=False, related_name="dependants")
    # Of the step that it began with. They tell what kind of job it is, and what it is about.
    first_task = models.CharField(max_length=200, blank=True)
    first_arguments = models.JSONField(default=dict)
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
        return self.first_task == Task.RERANK

    @property
    def is_scoring(self) -> bool:
        return self.first_task == Task.PLAN_SCORING


class StepQuerySet(models.QuerySet["Step"]):
    def available(self) -> Self:
        """Those that a worker could take now."""
        return self.filter(available_at__lte=clock.now())

    def hand_back(self) -> None:
        """To be run again at once. The attempt does not count."""
        self.update(owner=None, available_at=clock.now(), attempts=models.F("attempts") - 1)


class Step(models.Model):
    """An idempotent piece of a job. The row exists until the piece is done."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="steps", db_index=False)
    task = models.CharField(max_length=200)
    lane = models.CharField(max_length=10, choices=Lane)  # its task's, which `add_steps` fills in
    arguments = models.JSONField(default=dict)
    phase = models.PositiveSmallIntegerField(default=0)  # a job's phases run one after another
    weight = models.PositiveIntegerField(default=0)  # its share of the job's total
    done = models.PositiveIntegerField(db_default=0, default=0)  # of its weight, in this attempt
    turn = models.PositiveIntegerField(default=0)  # lower goes first, so short jobs pass long ones
    # Steps that the job can do without share a sentence, which it reports if one of them fails.
    if_it_fails = models.TextField(blank=True)
    extra_seconds = models.PositiveIntegerField(default=0)  # that it may take beyond STEP_SECONDS
    # Null until its phase begins. While a worker holds the step, the end of that worker's lease.
    available_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)  # set while a message for it waits for a worker
    owner = models.UUIDField(null=True)
    worker = models.CharField(max_length=255, blank=True)  # the name of the last to take it
    attempts = models.PositiveSmallIntegerField(default=0)

    objects = StepQuerySet.as_manager()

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
