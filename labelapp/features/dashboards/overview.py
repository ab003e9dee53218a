"""Everything that the dashboard, the API and the report say, from one reading of the labels."""

from dataclasses import dataclass
from typing import Any

from labelapp.core.labeling.exposed import Exposed, exposed_part
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import RAUC_DEPTHS, Figures, queue_figures
from labelapp.features.dashboards.outlook import Advice, Outlook, advice, outlook
from labelapp.features.dashboards.samples import SampleStatus, latest, samples_of
from labelapp.features.dashboards.versions import Version, version_figures
from prioritization.ranking.methods import METHODS


@dataclass(frozen=True)
class Overview:
    figures: Figures
    exposed: Exposed | None
    sign_off: SampleStatus | None
    sign_offs: list[SampleStatus]
    stopping: Outlook
    advice: Advice | None
    versions: list[Version]
    notes: list[str]


def overview(queue: Queue) -> Overview:
    figures = queue_figures(queue)
    samples, ahead = samples_of(queue, figures), outlook(queue, figures)
    return Overview(
        figures=figures,
        exposed=exposed_part(queue, figures),
        sign_off=latest(samples),
        sign_offs=samples,
        stopping=ahead,
        advice=None if queue.is_comparison else advice(figures, ahead, samples),
        versions=version_figures(queue, figures),
        notes=figures.lags,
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
        "is_signed_off": any(each.is_final for each in whole.sign_offs),
        "rauc": [(name, RAUC_DEPTHS[name], each) for name, each in whole.figures.rauc.items()],
    }
