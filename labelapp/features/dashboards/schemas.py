"""What the API says of a queue's figures. Shares and widths run from 0 to 1."""

from datetime import datetime

from ninja import Field, Schema

from labelapp.features.dashboards.outlook import Action, Basis


class RangeOut(Schema):
    low: float
    high: float


class AccuracyOut(RangeOut):
    estimate: float


class EstimateOut(Schema):
    estimate: int
    low: int
    high: int


class StoppingOut(Schema):
    basis: Basis | None = Field(description="What `bugs_left` and `labels_saved` rest on.")
    bugs_left: EstimateOut | None
    next_labels: int = Field(description="100, or the images left if there are fewer.")
    next_bugs: EstimateOut | None
    labels_saved: EstimateOut | None = Field(description="Negative if random order does better.")


class ExposedOut(Schema):
    images: int = Field(description="Their labels were exported before the model was uploaded.")
    held_out: int
    needs_fresh_pool: bool = Field(description="The held-out images are exposed too.")
    held_out_accuracy: AccuracyOut | None = Field(description="On fresh images like those.")


class AdviceOut(Schema):
    action: Action
    text: str


class ClassOut(Schema):
    name: str
    predictions: int
    false_alarms: int = Field(description="Bugs found among those predictions.")
    misses: int = Field(description="Bugs found that have this label.")
    precision: AccuracyOut | None
    recall: AccuracyOut | None


class ClassesOut(Schema):
    count: int
    items: list[ClassOut]


class VersionOut(Schema):
    version: int
    picks_before: int
    picks: int
    bugs: int
    rauc: RangeOut | None


class SampleOut(Schema):
    number: int
    drawn_at: datetime
    ranker_version: int
    images: int = Field(description="The pool's size at the draw.")
    size: int
    answered: int
    disputed: int
    skipped: int
    is_final: bool
    is_cancelled: bool
    planned_width: float
    accuracy: AccuracyOut | None = Field(description="The queue's, once the sample is answered.")
    so_far: RangeOut | None = Field(description="That accuracy's interval until then.")
    notes: list[str]


class MetricsOut(Schema):
    images: int = Field(alias="figures.images")
    rows_missing: int = Field(
        alias="figures.rows_missing",
        description="Images that a table of predictions lacks. No other figure counts them.",
    )
    labelled: int = Field(alias="figures.labelled")
    bugs: int | None = Field(alias="figures.bugs")
    cannot_tell: int = Field(alias="figures.cannot_tell")
    disputed: int = Field(alias="figures.disputed")
    audits: int = Field(alias="figures.audits")
    rauc: dict[str, RangeOut | None] = Field(alias="figures.rauc")
    accuracy: AccuracyOut | None = Field(alias="figures.accuracy")
    exposed: ExposedOut | None = Field(description="Set if the model may have learnt some labels.")
    sign_off: SampleOut | None = Field(description="The latest that was not cancelled.")
    sign_offs: list[SampleOut]
    stopping: StoppingOut
    advice: AdviceOut | None = Field(description="Null while images are imported or scored.")
    versions: list[VersionOut]
    notes: list[str]


class PlanOut(Schema):
    labels: int
    width: float
    width_if_ranking_is_useless: float
    unanswered: int
    bug_rate: float = Field(description="Expected among the unanswered images.")
    audits: int


class CurveOut(Schema):
    method: str
    note: str
    picks: int
    bugs: int
    rauc: dict[str, float | None]
    spent: list[int]
    found: list[int] = Field(description="Bugs found once each of `spent` labels were given.")


class ReplayJobOut(Schema):
    job: int = Field(alias="pk")
    started_at: datetime = Field(alias="created_at")
    state: str


class ReplayOut(Schema):
    job: int = Field(alias="job.pk")
    started_at: datetime
    images: int
    bugs: int
    retrain_every: int
    is_current: bool = Field(description="False once a label or a prediction has changed.")
    curves: list[CurveOut]
    history: list[ReplayJobOut] = Field(description="All the queue's replays, the newest first.")


class JobOut(Schema):
    job: int
