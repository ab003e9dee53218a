"""Everything that the dashboard, the API and the report say, from one reading of the labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelapp.core.cases.examples import surest_mistakes
from labelapp.core.labeling.exposed import Exposed, exposed_part
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.batches.rows import batch_rows
from labelapp.features.dashboards.batches.services import batches_of
from labelapp.features.dashboards.charts import chart_data
from labelapp.features.dashboards.confusions import commonest_confusions
from labelapp.features.dashboards.figures import Figures, queue_figures
from labelapp.features.dashboards.outlook import Advice, Outlook, advice, outlook
from labelapp.features.dashboards.plots import bugs_plot, rauc_plot
from labelapp.features.dashboards.ranking_quality import ranking_quality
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


def page_context(queue: Queue, *, images: int, pairs: int, batches: int) -> dict[str, Any]:
    """For the templates that the dashboard and the report share."""
    whole = overview(queue)
    figures = whole.figures
    is_bug, charts = figures.pick_is_bug, chart_data(queue, figures)
    by_batch = batch_rows(queue, figures) if batches_of(queue.pool).count() > 1 else []
    return vars(whole) | {
        "project": queue.project,
        "queue": queue,
        "method": METHODS[queue.method],
        "picks": len(is_bug),
        "picked_bugs": int(is_bug.sum()),
        "bugs_per_label": is_bug.mean() if len(is_bug) else None,
        "is_signed_off": any(each.is_final for each in whole.sign_offs),
        "mistakes": surest_mistakes(queue, np.flatnonzero(figures.tally.is_bug), images),
        "confusions": commonest_confusions(queue, figures, pairs),
        "batches": by_batch[:batches],
        "batch_count": len(by_batch),
        "flagged_batch": next((each for each in by_batch[:batches] if each.flagged), None),
        "charts": charts,
        "bugs_plot": bugs_plot(charts),
        "rauc_plot": rauc_plot(charts),
        "quality": ranking_quality(figures, charts),
        "rauc": {name: each for name, each in figures.rauc.items() if each},
    }
