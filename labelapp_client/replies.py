"""The server's replies. Shares run from 0 to 1. Fields that a later server adds are ignored."""

from datetime import datetime

from pydantic import BaseModel


class Reply(BaseModel):
    model_config = {"frozen": True, "allow_inf_nan": False}


class Project(Reply):
    id: int
    name: str
    classes: list[str]


class Started(Reply):
    """Pass it to `Client.wait`."""

    job: int


class Created(Started):
    id: int


class Job(Reply):
    id: int
    title: str
    state: str  # queued, running, done, failed or cancelled
    done: int
    total: int
    error: str | None
    warnings: list[str]
    stalled: str | None  # why it waits, if that is for lack of a worker


class Model(Reply):
    id: int
    proposed_classes: dict[str, str | None] | None


class MissingRow(Reply):
    file_name: str


class Rejection(Reply):
    file_name: str
    reason: str


class Pool(Reply):
    id: int
    name: str
    images: int
    labelled: int
    rejected: list[Rejection]


class Source(Reply):
    location: str
    sync_minutes: int | None
    synced_at: datetime | None
    changed: int  # images whose file now holds something else
    missing: int  # images whose file has gone
    skipped: int  # files that could not be read as images


class LabelMapping(Reply):
    file_column: str
    label_column: str
    values: dict[str, str | None]  # each value's class, or None for no label


class Offer(Reply):
    """Labels that count once a lead accepts them."""

    id: int
    name: str
    images: int
    classes: dict[str, int]
    problems: list[str]
    accepted: bool
    question: str | None  # why the mapping is not certain
    mapping: LabelMapping | None


class Item(Reply):
    id: int
    file_name: str
    image_url: str


class Claim(Reply):
    items: list[Item]
    empty_because: str | None
    moved_to: int | None = None  # after a switch: the queue that served, and to ask from now on


class Feedback(Reply):
    predicted: str | None
    wrong: bool | None


class Range(Reply):
    low: float
    high: float


class Accuracy(Range):
    estimate: float


class Advice(Reply):
    action: str  # go_on, sign_off or stop
    text: str


class Metrics(Reply):
    labelled: int
    bugs: int | None
    rauc: dict[str, Range | None]
    accuracy: Accuracy | None
    advice: Advice | None = None
    notes: list[str] = []  # where the figures are behind the pool or the model


class ClassMetrics(Reply):
    name: str
    predictions: int
    false_alarms: int
    misses: int
    precision: Accuracy | None
    recall: Accuracy | None


class ExportRow(Reply):
    file_name: str
    label: str | None
    predicted: str | None
    wrong: bool | None
    confidence: float | None
    rank: int | None
    score: float | None


class Slice(Reply):
    value: str
    images: int
    labelled: int
    bugs: int
    accuracy: Accuracy | None
    flagged: bool  # worse than the rest, beyond chance


class Duplicate(Reply):
    file_name: str
    other: str
    exact: bool


class Match(Reply):
    file_name: str
    image_url: str
    score: float  # a cosine


class UnfamiliarImage(Reply):
    file_name: str
    image_url: str


class Batch(Reply):
    """What one upload or sync added to a pool."""

    id: int
    name: str
    added_at: datetime
    images: int
    labelled: int
    bugs: int
    accuracy: Accuracy | None
    flagged: bool  # It looks unlike the earlier ones.
    changes: list[str]
    unfamiliar: list[UnfamiliarImage]


class Changes(Reply):
    """Of labelled images, which lean towards the old version's mistakes."""

    labelled: int
    fixed: int
    regressed: int
    still_wrong: int
    still_right: int


class ClassChanges(Changes):
    label: str


class Difference(Range):
    """The new version's accuracy minus the old one's."""

    estimate: float | None


class Verdict(Difference):
    better: str | None  # old or new; None while the labels do not decide it
    disagreements: int
    unlabelled: int  # of the disagreements


class Comparison(Changes):
    id: int  # also that of the queue which serves the disagreements
    images: int
    difference: Verdict
    advice: str | None
    classes: list[ClassChanges]


class Theme(Reply):
    id: int
    name: str
    bugs: int  # confirmed by labels
    expected_bugs: float  # in the whole pool


class ThemeImage(Reply):
    file_name: str
    image_url: str
    label: str | None
    predicted: str


class SuspectLabel(Reply):
    file_name: str
    label: str
    suggested: str
    score: float  # the estimated chance that the label is wrong


class TrainingPick(Reply):
    file_name: str
    label: str | None
    predicted: str


class ChangedImage(Reply):
    file_name: str
    image_url: str
    label: str
    old: str
    new: str


class WorseSlice(Reply):
    by: str
    value: str
    images: int
    fixed: int
    regressed: int
    difference: Difference


class Suite(Reply):
    id: int
    project: int
    name: str
    images: int
    corrected: int  # labels that have changed since the freeze; runs use the frozen ones
    unsettled: int


class Counts(Reply):
    """On the suite, which is no random sample. Without a baseline, what needs one is None."""

    images: int
    wrong: int
    accuracy: float
    baseline_accuracy: float | None
    regressed: int | None
    fixed: int | None
    still_wrong: int | None


class ClassCounts(Counts):
    label: str


class Result(Counts):
    classes: list[ClassCounts]
    rows_missing: int = 0  # images that a table of predictions lacks, which are in no figure
    exposed: Counts | None = None  # the images that either model may have learnt, if any
    unexposed: Counts | None = None  # the others, if any


class RunModel(Reply):
    id: int | None  # None once it is deleted
    name: str
    revision: int | None  # of its spec; None until the run has begun
    missing_classes: list[str]  # the suite's, for which it has no output


class Run(Reply):
    id: int
    model: RunModel
    baseline: RunModel | None
    result: Result | None  # None until its job is done


class RunImage(Reply):
    file_name: str
    image_url: str
    label: str
    label_now: str | None
    predicted: str
    baseline_predicted: str | None
