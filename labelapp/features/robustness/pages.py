"""What a check's page shows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from django.core.paginator import Paginator

from labelapp.core.labeling.models import Label
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import class_names
from labelapp.features.robustness import sending
from labelapp.features.robustness.figures import Level, figures_of
from labelapp.features.robustness.findings import Finding
from labelapp.features.robustness.forms import SendForm
from labelapp.features.robustness.models import RobustnessCheck
from labelapp.features.robustness.plots import accuracy_plot
from labelapp.features.robustness.services import MAX_EPSILONS
from prioritization.robustness.verdicts import TOLERANCE

COUNTEREXAMPLES_A_PAGE = 12
VERDICTS_A_PAGE = 50


def check_context(check: RobustnessCheck, query: Mapping[str, Any]) -> dict[str, Any]:
    figures = figures_of(check)
    context = {"project": check.project, "check": check, "figures": figures}
    if figures is None:
        return context
    # The most fragile first.
    findings = sorted(figures.findings, key=_fragility)
    broken = [each for each in findings if each.counterexample]
    cards = Paginator(broken, COUNTEREXAMPLES_A_PAGE).get_page(query.get("counterexamples"))
    segments = filter(None, (sending.sent_in(each.target) for each in findings))
    return context | {
        "names": class_names(check.project_id),
        "tolerance": f"{TOLERANCE:f}",
        "plot": accuracy_plot(figures.levels, figures.parent_levels),
        "levels": _for_table(figures.levels, check.epsilons),
        "runs": sum(each.runs for each in figures.trees),
        "cards": cards,
        "confirmed": _labels_of_rounded(check, list(cards)),
        "survivors": sum(bool(each.rounded) for each in findings),
        "unsent": len(sending.unsent(findings)),
        "sent_to": Pool.objects.filter(pk__in={each.pool_id for each in segments}).order_by("id"),
        "send_form": SendForm(check),
        "verdicts": Paginator(findings, VERDICTS_A_PAGE).get_page(query.get("verdicts")),
    }


def _fragility(finding: Finding) -> tuple[bool, float, float]:
    now = finding.now
    broken_from = math.inf if now.broken_from is None else now.broken_from
    return now.is_misclassified, broken_from, now.proved_to or 0


def _for_table(levels: Sequence[Level], asked: Sequence[float]) -> list[Level]:
    if asked:
        return [level for level in levels if level.epsilon in (0, *asked)]
    # A search gives each image its own values of ε, too many for a table.
    last = len(levels) - 1
    places = {round(last * step / MAX_EPSILONS) for step in range(MAX_EPSILONS + 1)}
    return [level for place, level in enumerate(levels) if place in places]


def _labels_of_rounded(check: RobustnessCheck, findings: Sequence[Finding]) -> dict[int, Label]:
    """What people made of the counterexamples that were sent to them, by target."""
    digests = {each.rounded.rounded_digest: each.target.pk for each in findings if each.rounded}
    labels = Label.objects.filter(
        image__project=check.project_id, image__digest__in=digests, state__in=Label.SETTLED
    )
    return {digests[each.image.digest]: each for each in labels.select_related("image")}
