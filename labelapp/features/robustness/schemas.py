"""What the API says of a check."""

from datetime import datetime
from typing import Literal

from ninja import Field, Schema

from labelapp.features.robustness.figures import Figures, figures_of
from labelapp.features.robustness.models import RobustnessCheck
from prioritization.robustness.verdicts import TOLERANCE, Verdict


class RobustnessCheckOut(Schema):
    id: int
    model: int = Field(alias="model_id")
    pool: int = Field(alias="pool_id")
    job: int = Field(alias="job_id")
    parent: int | None = Field(alias="parent_id")
    selection: str
    size: int
    mode: RobustnessCheck.Mode
    epsilons: list[float]
    seconds: float
    worst_case_seconds: float
    tolerance: float = TOLERANCE
    obstacle: str = Field(description="Why nothing can be proved of this model, if that is so.")
    outdated: bool = Field(alias="is_outdated", description="The spec has changed since.")
    created_at: datetime


class LevelOut(Schema):
    epsilon: float
    proved: int
    undecided: int
    broken: int
    low: float = Field(description="Certified accuracy: the share proved.")
    high: float = Field(description="The share not broken.")


class TreeSizesOut(Schema):
    least: int
    most: int | None
    verified: int
    falsified: int
    undecided: int


class GuaranteeChangeOut(Schema):
    file_name: str = Field(alias="finding.file_name")
    epsilon: float


class GuaranteeChangesOut(Schema):
    compared: int
    now_broken: list[GuaranteeChangeOut]
    now_undecided: list[GuaranteeChangeOut]
    gained: list[GuaranteeChangeOut]
    repaired: int = Field(description="Gains where the parent was broken, not just undecided.")
    shared_runs: int = Field(description="Those on the same image at the same ε in both checks.")
    from_templates: int
    seconds: float
    parent_seconds: float


class RobustnessFiguresOut(Schema):
    images: int
    left_out: int = Field(description="Images whose label is now disputed or withdrawn.")
    misclassified: int
    pending: int = Field(description="Still to verify. They count as undecided.")
    found_by_rank: int = Field(description="Labelled because a queue ranked them as likely bugs.")
    levels: list[LevelOut]
    trees: list[TreeSizesOut]
    changes: GuaranteeChangesOut | None = Field(description="Against the parent's check.")


class RobustnessResultsOut(RobustnessCheckOut):
    figures: RobustnessFiguresOut | None

    @staticmethod
    def resolve_figures(check: RobustnessCheck) -> Figures | None:
        return figures_of(check)


class VerifierRunOut(Schema):
    id: int
    epsilon: float
    verdict: Verdict
    seconds: float
    nodes: int
    reason: str | None
    from_template: bool = Field(description="It started from the parent's tree or counterexample.")
    mistaken_for: str | None
    survives_rounding: bool | None


class ImageVerdictsOut(Schema):
    file_name: str
    label: str | None = Field(description="Null for none of the classes.")
    predicted: str | None
    state: Literal["finished", "misclassified", "pending"]
    proved_to: float | None
    broken_from: float | None
    kept_epsilon: float | None = Field(description="Of the largest decided tree, if one branched.")
    parent_proved_to: float | None
    parent_broken_from: float | None
    runs: list[VerifierRunOut]
