"""Each person's speed, gold accuracy and agreement in one queue, by today's labels.

Scores go by a person's first verdict on an image. Its reply shows the prediction, so one that
corrects it, or follows its undo, is no longer blind.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from labelapp.core.labeling.models import VERDICTS, Answer, Label, Outcome, Purpose
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.ranking.models import Queue
from labelapp.features.quality.speed import Timing, seconds_per_answer
from prioritization.statistics.agreement import krippendorff_alpha

Verdict = tuple[str, int | None]


@dataclass
class Share:
    count: int = 0
    of: int = 0

    def add(self, is_hit: bool) -> None:
        self.count += is_hit
        self.of += 1


@dataclass
class Person:
    name: str
    answers: int = 0
    skips: int = 0
    seconds_per_answer: float | None = None
    gold: Share = field(default_factory=Share)  # gold answers that match the label
    agreement: Share = field(default_factory=Share)  # other people's answers that match theirs
    upheld: Share = field(default_factory=Share)  # their reviewed answers that match the review


@dataclass(frozen=True)
class Team:
    people: list[Person]
    alpha: float | None
    images_compared: int


def team_of(queue: Queue) -> Team:
    people = _with_speeds(queue)
    golds = queue.answers.filter(purpose=Purpose.GOLD, image__label__state__in=Label.SETTLED)
    rows = golds.values_list("image", "image__label__state", "image__label__category")
    labels = {image: (state, category) for image, state, category in rows}
    for image, verdicts in _first_verdicts(golds).items():
        for name in verdicts.keys() & people.keys():
            people[name].gold.add(verdicts[name] == labels.get(image))
    said, reviews = _verdicts_on_images_of(queue)
    for image, verdicts in said.items():
        for name in verdicts.keys() & people.keys():
            for other in verdicts.keys() - {name}:
                people[name].agreement.add(verdicts[name] == verdicts[other])
            if image in reviews:
                people[name].upheld.add(verdicts[name] == reviews[image])
    compared = [list(verdicts.values()) for verdicts in said.values() if len(verdicts) > 1]
    return Team(
        [people[name] for name in sorted(people)], krippendorff_alpha(compared), len(compared)
    )


def _with_speeds(queue: Queue) -> dict[str, Person]:
    people: dict[str, Person] = {}
    times: dict[str, list[Timing]] = defaultdict(list)
    timed_items: set[int] = set()
    answers = queue.answers.exclude(outcome=Outcome.UNDO).order_by("id")
    for name, outcome, successor, item, served, stored in answers.values_list(
        "user__username", "outcome", "successor", "item", "item__served_at", "created_at"
    ):
        person = people.setdefault(name, Person(name))
        person.answers += outcome in VERDICTS and not successor
        person.skips += outcome == Outcome.SKIP and not successor
        if item not in timed_items:
            timed_items.add(item)
            times[name].append(Timing(served.timestamp(), stored.timestamp()))
    for name, person in people.items():
        person.seconds_per_answer = seconds_per_answer(times[name])
    return people


def _verdicts_on_images_of(
    queue: Queue,
) -> tuple[dict[int, dict[str, Verdict]], dict[int, Verdict]]:
    """People's by image and name, and reviews by image. Another queue may have brought some."""
    images = queue.answers.exclude(purpose=Purpose.GOLD).filter(outcome__in=VERDICTS)
    on_them = Q(image__in=images.values("image"))
    apart = (Purpose.GOLD, Purpose.IMPORT, Purpose.REVIEW)
    said = _first_verdicts(Answer.objects.filter(on_them).exclude(purpose__in=apart))
    reviews = standing_verdicts().filter(on_them, purpose=Purpose.REVIEW)
    rows = reviews.values_list("image", "outcome", "category")
    return said, {image: (outcome, category) for image, outcome, category in rows}


def _first_verdicts(answers: QuerySet[Answer]) -> dict[int, dict[str, Verdict]]:
    """By image and name, whether or not they still stand."""
    first: dict[int, dict[str, Verdict]] = defaultdict(dict)
    verdicts = answers.filter(outcome__in=VERDICTS).order_by("id")
    for image, name, outcome, category in verdicts.values_list(
        "image", "user__username", "outcome", "category"
    ):
        first[image].setdefault(name, (outcome, category))
    return first
