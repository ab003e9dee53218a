"""Gives many images one label, as a lead's reviews, and takes that back as a whole."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from labelapp.base.digests import digest_of
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.cases.models import Relabelling
from labelapp.core.labeling import audits, gold, head, second_answers
from labelapp.core.labeling.models import VERDICTS, Answer, Label, Outcome, Purpose
from labelapp.core.labeling.retrains import retrain_stale_queues
from labelapp.core.labeling.selectors import last_answer_id, standing_verdicts
from labelapp.core.labeling.settling import settle
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import class_names
from prioritization.classnames import whole_number
from prioritization.errors import InputError

MOST_RELABELLED = 10_000  # Every desk of the project waits while they are stored.
NOT_LABELLED = "Not labelled"
_BATCH = 900


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    category_id: int | None
    text: str


@dataclass(frozen=True)
class Plan:
    """What a relabelling would do. Images that have its label already are left as they are."""

    verdict: Verdict
    before: dict[int, str]  # the labels that would change, by image
    reviews: dict[int, Answer]  # the standing ones that it would replace, by image
    unchanged: int

    @property
    def by_label(self) -> list[tuple[str, int]]:
        return Counter(self.before.values()).most_common()

    @property
    def by_reviewer(self) -> list[tuple[str, int]]:
        return Counter(each.user.username for each in self.reviews.values()).most_common()

    @property
    def digest(self) -> str:
        """It changes with anything that the lead who agreed to the plan has not seen."""
        reviews = sorted(each.pk for each in self.reviews.values())
        return digest_of(str((self.verdict.text, sorted(self.before.items()), reviews)))


def verdict_named(project_id: int, value: str) -> Verdict:
    """From a class's id, or an outcome that has no class."""
    if value in (Outcome.NONE_OF_THESE, Outcome.CANNOT_TELL):
        return Verdict(Outcome(value), None, str(Outcome(value).label).capitalize())
    category = whole_number(value) or 0
    if name := class_names(project_id).get(category):
        return Verdict(Outcome.CLASS, category, name)
    raise InputError("Choose one of the project's classes, or another answer.")


def plan_relabelling(pool: Pool, entries: Sequence[int], verdict: Verdict) -> Plan:
    if len(entries) > MOST_RELABELLED:
        raise InputError(
            f"Relabel at most {MOST_RELABELLED:,} images at a time, not {len(entries):,}. Narrow "
            "the filters, or import a label file."
        )
    names, before, unchanged = class_names(pool.project_id), {}, set()
    columns = ("image", "image__label__state", "image__label__category")
    for batch in _batches(entries):
        for image, state, category in pool.entries.filter(index__in=batch).values_list(*columns):
            if (state, category) == (verdict.outcome, verdict.category_id):
                unchanged.add(image)
            elif state in (None, Label.State.WITHDRAWN):
                before[image] = NOT_LABELLED
            else:
                before[image] = names.get(category) or str(Label.State(state).label).capitalize()
    return Plan(verdict, before, _standing_reviews(before), len(unchanged))


def relabel(user: User, pool: Pool, plan: Plan) -> None:
    """Make the plan and call this under one `lock_project`."""
    verdict, after_answer = plan.verdict, last_answer_id()
    said = {"outcome": verdict.outcome, "category_id": verdict.category_id, "user": user}
    for images in _batches(plan.before):
        Answer.objects.bulk_create(
            Answer(image_id=x, purpose=Purpose.REVIEW, supersedes=plan.reviews.get(x), **said)
            for x in images
        )
        settle(images)
    Relabelling.objects.create(
        pool=pool,
        user=user,
        label=verdict.text,
        images=len(plan.before),
        after_answer=after_answer,
        last_answer=last_answer_id(),
    )
    target = f"{len(plan.before):,} of pool {pool.name} as {verdict.text}"
    record(user, "Relabelled images", target, pool.project)
    retrain_stale_queues(pool.project_id)


def last_relabelling(pool: Pool) -> Relabelling | None:
    """The one that can be undone. They go in reverse order, as each may replace an earlier one."""
    return Relabelling.objects.filter(pool=pool).select_related("user").last()


@repeatable
def undo_relabelling(user: User, pool: Pool, pk: int) -> int:
    """Returns how many images it took back. Those that were reviewed again since stay."""
    lock_project(pool.project_id)
    done = last_relabelling(pool)
    if done is None or done.pk != pk:
        raise Conflict("That is no longer this pool's latest relabelling. Nothing was changed.")
    own = Answer.objects.filter(
        pk__gt=done.after_answer, pk__lte=done.last_answer, image__project=pool.project_id
    )
    given = {each.image_id: each for each in own.select_related("supersedes")}
    standing = _standing_reviews(given)
    # Compared by what they say, since undoing a later relabelling gives this one's reviews anew.
    images = [x for x in standing if _said(standing[x]) == _said(given[x])]
    for batch in _batches(images):
        Answer.objects.bulk_create(_taken_back(given[x], standing[x], user) for x in batch)
        _settle_again(batch)
    target = f"{len(images):,} of pool {pool.name} as {done.label}"
    record(user, "Undid a relabelling", target, pool.project)
    done.delete()
    retrain_stale_queues(pool.project_id)
    return len(images)


def _said(answer: Answer) -> dict[str, object]:
    return {name: getattr(answer, name) for name in ("user_id", "outcome", "category_id")}


def _taken_back(given: Answer, standing: Answer, user: User) -> Answer:
    """The review that it replaced stands again, if there was one."""
    said = _said(given.supersedes) if given.supersedes else {"user": user, "outcome": Outcome.UNDO}
    return Answer(image_id=given.image_id, purpose=Purpose.REVIEW, supersedes=standing, **said)


def _settle_again(images: list[int]) -> None:
    settle(images)
    second_answers.follow_answers(images)
    gold.drop_untrusted(images)
    withdrawn = Label.objects.filter(image__in=images, state=Label.State.WITHDRAWN)
    head.start_again(list(withdrawn.values_list("image", flat=True)))
    # Audits could not draw these images again, unless it is as if they had never been answered.
    at_a_desk = Answer.objects.filter(image__in=images, outcome__in=VERDICTS).exclude(
        purpose__in=(Purpose.REVIEW, Purpose.IMPORT, Purpose.GOLD)
    )
    audits.forget_labels(withdrawn.exclude(image__in=at_a_desk.values("image")))


def _standing_reviews(images: Collection[int]) -> dict[int, Answer]:
    reviews = standing_verdicts().filter(purpose=Purpose.REVIEW).select_related("user")
    return {x.image_id: x for batch in _batches(images) for x in reviews.filter(image__in=batch)}


def _batches(numbers: Collection[int]) -> Iterator[list[int]]:
    ordered = sorted(numbers)
    return (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))
