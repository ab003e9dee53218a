"""A check's verdict as of now: the labels that it asked for count as soon as they are given."""

from dataclasses import dataclass, replace

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.labeling.models import Label
from labelapp.core.pools.models import Entry
from prioritization.classifiers.evidence import Evidence
from prioritization.classifiers.verdicts import Verdict, judge
from prioritization.labels import NO_CLASS, UNLABELLED


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    verdict: Verdict
    deciding: list[int]  # the indices of the entries whose labels would tell most
    to_label: list[int]  # those of them that have no label yet


def outcome_of(check: Check, revision: Revision, order: list[int] | None = None) -> Outcome | None:
    """None until a check has ended on this revision. `order` is as in `Findings`."""
    if check.revision_id != revision.pk or "evidence" not in check.result:
        return None
    evidence, drawn = Evidence.from_json(check.result["evidence"]), check.result["drawn"]
    if check.asked:
        evidence = _with_answers(evidence, check, revision)
    if order:
        output_of = {each: output for output, each in enumerate(revision.class_ids)}
        evidence = evidence.with_order([output_of[each] for each in order])
    verdict = judge(evidence)
    unlabelled = [row for row in verdict.deciding if evidence.labels[row] == UNLABELLED]
    return Outcome(
        evidence, verdict, [drawn[x] for x in verdict.deciding], [drawn[x] for x in unlabelled]
    )


def _with_answers(evidence: Evidence, check: Check, revision: Revision) -> Evidence:
    """An image that nobody could name decides nothing, and is not asked for again."""
    output_of = {each: output for output, each in enumerate(revision.class_ids)}
    answered = Entry.objects.filter(
        pool=check.pool_id, index__in=check.asked, image__label__isnull=False
    ).exclude(image__label__state=Label.State.WITHDRAWN)
    label_of = {
        index: output_of.get(category, NO_CLASS) if state in Label.SETTLED else NO_CLASS
        for index, state, category in answered.values_list(
            "index", "image__label__state", "image__label__category"
        )
    }
    labels, is_fair, asked = evidence.labels.copy(), evidence.is_fair.copy(), set(check.asked)
    for row, index in enumerate(check.result["drawn"]):
        if index in asked:
            labels[row], is_fair[row] = label_of.get(index, UNLABELLED), True
    return replace(evidence, labels=labels, is_fair=is_fair)
