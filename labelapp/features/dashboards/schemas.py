"""What the API says of a queue's figures. Shares and widths run from 0 to 1."""

from datetime import datetime

from ninja import Field, Schema

from labelapp.features.dashboards.outlook import Basis


class RangeOut(Schema):
    low: float
    high: float


class AccuracyOut(RangeOut):
    estimate: float


class EstimateOut(Schema):
    estimate: int | None = Field(description="Null where the range is too loose for one figure.")
    low: int
    high: int


class StoppingOut(Schema):
    basis: Basis | None = Field(description="What `bugs_left` and `labels_saved` rest on.")
    bugs_left: EstimateOut | None
    next_labels: int = Field(description="100, or the images left if there are fewer.")
    next_bugs: EstimateOut | None
    labels_saved: EstimateOut | None = Field(description="Negative if random order does better.")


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
    is_final: bool
    planned_width: float
    accuracy: AccuracyOut | None = Field(description="Null until the sample is answered.")
    so_far: RangeOut | None = Field(description="Until then: unanswered images count both ways.")
    notes: list[str]


class MetricsOut(Schema):
    images: int = Field(alias="figures.images")
    labelled: int = Field(alias="figures.labelled")
    bugs: int | None = Field(alias="figures.bugs")
    cannot_tell: int = Field(alias="figures.cannot_tell")
    disputed: int = Field(alias="figures.disputed")
    audits: int = Field(alias="figures.audits")
    rauc: dict[str, RangeOut | None] = Field(alias="figures.rauc")
    accuracy: AccuracyOut | None = Field(alias="figures.accuracy")
    sign_off: SampleOut | None
    stopping: StoppingOut
    versions: list[VersionOut]
    notes: list[str]


class PlanOut(Schema):
    labels: int
    width: float
    width_if_ranking_is_useless: float
    unanswered: int
    bug_rate: float = Field(description="Planned for, among the unanswered images.")
    audits: int = Field(description="What `bug_rate` rests on. With none it is an assumption.")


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
