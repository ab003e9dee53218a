"""What people and imports have said of some images, and what another import would make of it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from labelapp.base import sql
from labelapp.core.labeling.models import VERDICTS, Answer, Label, Outcome, Purpose
from labelapp.core.labeling.settling import label_from
from labelapp.core.pools.packing import insert_rows

Class = int | None  # a class's id, or None for "none of these"

_IMPORT, _UNDO = Purpose.IMPORT.value, Outcome.UNDO.value  # An enum's value is slow to read.
_ANSWERS = """
    SELECT image_id, id, user_id, import_job_id, purpose, outcome, category_id, supersedes_id
    FROM labeling_answer WHERE image_id IN (:images)
"""


class Said(NamedTuple):
    """An answer."""

    id: int
    user_id: int
    import_job_id: int
    purpose: str
    outcome: str
    category_id: Class
    supersedes_id: int | None


class Change(StrEnum):
    """What happens to an image's label."""

    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    DISPUTED = "disputed"
    UNDISPUTED = "undisputed"
    UNCHANGED = "unchanged"


@dataclass
class ImageHistory:
    answers: list[Said] = field(default_factory=list)  # all of them, the oldest first
    imported: dict[Class, Said] = field(default_factory=dict)  # the imports' standing verdicts
    by_people: list[Said] = field(default_factory=list)  # standing verdicts, with reviews
    was_judged: bool = False  # by a person, even if they took it back

    def label_with(self, imported: Iterable[Class]) -> tuple[str, Class]:
        """The label's state and class, if the imports' verdicts were these."""
        verdicts = [(_IMPORT, _outcome(each), each) for each in imported]
        return label_from(
            [*((x.purpose, x.outcome, x.category_id) for x in self.by_people), *verdicts]
        )

    def after_import(self, given: set[Class], *, replaces: bool) -> set[Class]:
        """The imports' verdicts once another has given these.

        An export that comes back must not vouch for people's answers: it would call off their
        second answers, make gold of them, and outlive their undoing.
        """
        if not self.by_people:
            return given if replaces else given | self.imported.keys()
        state, label = self.label_with(self.imported)
        kept = self.imported.keys() & given if replaces else set(self.imported)
        return kept | (given - {label} if state in Label.SETTLED else given)

    def change_to(self, imported: Iterable[Class]) -> Change:
        before, after = self.label_with(self.imported), self.label_with(imported)
        if before == after:
            return Change.UNCHANGED
        if after[0] == Label.State.DISPUTED:
            return Change.DISPUTED
        if before[0] == Label.State.DISPUTED:
            return Change.UNDISPUTED
        if after[0] == Label.State.WITHDRAWN:
            return Change.REMOVED
        return Change.ADDED if before[0] == Label.State.WITHDRAWN else Change.CHANGED


def histories_of(images: Collection[int]) -> defaultdict[int, ImageHistory]:
    found = defaultdict[int, ImageHistory](ImageHistory)
    for image, *answer in sorted(sql.run(_ANSWERS, images=list(images))):
        found[image].answers.append(Said(*answer))
    for history in found.values():
        superseded = {each.supersedes_id for each in history.answers}
        for each in history.answers:
            if each.outcome not in VERDICTS:
                continue
            if each.purpose == _IMPORT:
                if each.id not in superseded:
                    history.imported[each.category_id] = each
            elif each.purpose != Purpose.GOLD:
                history.was_judged = True
                history.by_people += [] if each.id in superseded else [each]
    return found


def counted(changes: Iterable[Change]) -> dict[str, int]:
    counts = Counter(changes)
    return {each.value: counts[each] for each in Change}


class NewAnswers:
    """Imported answers, gathered to be stored at once."""

    def __init__(self) -> None:
        self.images: dict[int, None] = {}  # in the order given
        self._rows: list[tuple[int, int, int, str, Class, int | None]] = []

    def give(self, image: int, category: Class, job_id: int, user_id: int) -> None:
        self.images[image] = None
        self._rows.append((image, job_id, user_id, _outcome(category), category, None))

    def withdraw(self, image: int, answer: Said, job_id: int, user_id: int) -> None:
        self.images[image] = None
        self._rows.append((image, job_id, user_id, _UNDO, None, answer.id))

    def store(self) -> None:
        own = ("image_id", "import_job_id", "user_id", "outcome", "category_id", "supersedes_id")
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        rows = [(*row, _IMPORT, "", now) for row in self._rows]
        insert_rows(Answer, (*own, "purpose", "key", "created_at"), rows)


def _outcome(category: Class) -> str:
    return "class" if category else "none_of_these"
