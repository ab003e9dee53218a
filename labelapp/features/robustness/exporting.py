"""A check's verdicts as rows, for the API and for a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from labelapp.core.projects.classes import class_names
from labelapp.features.robustness.findings import Finding, ImageRobustness
from labelapp.features.robustness.models import RobustnessCheck
from prioritization.exchange.spreadsheet import as_text

_IMAGE_COLUMNS = ("file_name", "label", "predicted", "proved_to", "broken_from", "kept_epsilon")
_PARENT_COLUMNS = ("parent_proved_to", "parent_broken_from")
_RUN_COLUMNS = ("epsilon", "verdict", "seconds", "nodes", "mistaken_for", "survives_rounding")


def image_rows(
    check: RobustnessCheck, findings: Sequence[Finding], *, with_parent: bool
) -> Iterator[dict[str, Any]]:
    names: dict[Any, str] = class_names(check.project_id)
    for finding in findings:
        now, before = finding.now, finding.before if with_parent else None
        yield {
            "file_name": finding.file_name,
            "label": names.get(now.label),
            "predicted": names.get(now.predicted),
            "state": _state(now),
            "proved_to": now.proved_to,
            "broken_from": now.broken_from,
            "kept_epsilon": now.kept and now.kept.epsilon,
            "parent_proved_to": before and before.proved_to,
            "parent_broken_from": before and before.broken_from,
            "runs": [
                {
                    "id": each.pk,
                    "epsilon": each.epsilon,
                    "verdict": each.verdict,
                    "seconds": round(each.seconds, 3),
                    "nodes": each.nodes,
                    "reason": each.reason or None,
                    "from_template": each.from_template,
                    "mistaken_for": names.get(each.mistaken_for),
                    "survives_rounding": bool(each.rounded_file) if each.mistaken_for else None,
                }
                for each in now.attempts
            ],
        }


def _state(robustness: ImageRobustness) -> str:
    if robustness.is_misclassified:
        return "misclassified"
    return "pending" if robustness.is_pending else "finished"


def as_csv(rows: Iterator[dict[str, Any]], *, with_parent: bool) -> str:
    """A line for each run of the verifier, and one for an image that had none."""
    columns = (*_IMAGE_COLUMNS, "state", *_RUN_COLUMNS, *(_PARENT_COLUMNS if with_parent else ()))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in rows:
        for run in row["runs"] or [{}]:
            writer.writerow(_cell((row | run).get(name)) for name in columns)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return as_text(value) if isinstance(value, str) else value
