"""Everything that the dashboard, the API and the report say, from one reading of the labels."""

from dataclasses import dataclass
from typing import Any

from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import RAUC_DEPTHS, Figures, queue_figures
from labelapp.features.dashboards.outlook import Outlook, outlook
from labelapp.features.dashboards.sign_offs import Sample, latest_sample, scoring_notes
from labelapp.features.dashboards.versions import Version, version_figures
from prioritization.ranking.methods import METHODS
from prioritization.statistics.stopping import FEWEST_PICKS


@dataclass(frozen=True)
class Overview:
    figures: Figures
    sign_off: Sample | None
    stopping: Outlook
    versions: list[Version]
    notes: list[str]


def overview(queue: Queue) -> Overview:
    figures = queue_figures(queue)
    sample = latest_sample(queue, figures)
    return Overview(
        figures=figures,
        sign_off=sample,
        stopping=outlook(figures, sample),
        versions=version_figures(queue, figures),
        notes=scoring_notes(queue, figures),
    )


def page_context(queue: Queue) -> dict[str, Any]:
    """For the templates that the dashboard and the report share."""
    whole = overview(queue)
    is_bug = whole.figures.pick_is_bug
    return vars(whole) | {
        "project": queue.project,
        "queue": queue,
        "method": METHODS[queue.method],
        "picks": len(is_bug),
        "picked_bugs": int(is_bug.sum()),
        "bugs_per_label": is_bug.mean() if len(is_bug) else None,
        "fewest_picks": FEWEST_PICKS,
        "rauc": [(name, RAUC_DEPTHS[name], each) for name, each in whole.figures.rauc.items()],
    }
