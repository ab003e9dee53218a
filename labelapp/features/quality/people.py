"""Each person's speed, gold accuracy and agreement in one queue, by today's labels."""

from collections import defaultdict
from dataclasses import dataclass, field

from labelapp.core.labeling.models import VERDICTS, Label, Outcome, Purpose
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
    golds = standing_verdicts().filter(
        queue=queue, purpose=Purpose.GOLD, image__label__state__in=Label.SETTLED
    )
    for name, outcome, category, *label in golds.values_list(
        "user__username", "outcome", "category", "image__label__state", "image__label__category"
    ):
        if name in people:
            people[name].gold.add([outcome, category] == label)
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
    answers = queue.answers.filter(successor=None).exclude(outcome=Outcome.UNDO).order_by("id")
    for name, outcome, served, stored in answers.values_list(
        "user__username", "outcome", "item__served_at", "created_at"
    ):
        person = people.setdefault(name, Person(name))
        person.answers += outcome in VERDICTS
        person.skips += outcome == Outcome.SKIP
        times[name].append(Timing(served.timestamp(), stored.timestamp()))
    for name, person in people.items():
        person.seconds_per_answer = seconds_per_answer(times[name])
    return people


def _verdicts_on_images_of(
    queue: Queue,
) -> tuple[dict[int, dict[str, Verdict]], dict[int, Verdict]]:
    """People's by image and name, and reviews by image. Another queue may have brought some."""
    images = queue.answers.exclude(purpose=Purpose.GOLD).filter(outcome__in=VERDICTS)
    verdicts = standing_verdicts().filter(image__in=images.values("image"))
    said: dict[int, dict[str, Verdict]] = defaultdict(dict)
    reviews: dict[int, Verdict] = {}
    for image, name, purpose, outcome, category in verdicts.values_list(
        "image", "user__username", "purpose", "outcome", "category"
    ):
        if purpose == Purpose.REVIEW:
            reviews[image] = (outcome, category)
        elif purpose not in (Purpose.GOLD, Purpose.IMPORT):
            said[image][name] = (outcome, category)
    return said, reviews
