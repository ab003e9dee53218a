"""How several answers about one image become its label, and when to ask for another."""

import enum
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Verdict = TypeVar("Verdict", bound=Hashable)


class Unsettled(enum.Enum):
    UNANSWERED = enum.auto()
    DISPUTED = enum.auto()


def consensus(answers: Sequence[Verdict], reviews: Sequence[Verdict] = ()) -> Verdict | Unsettled:
    """The last review wins; otherwise the answers, if they agree."""
    if reviews:
        return reviews[-1]
    if not answers:
        return Unsettled.UNANSWERED
    return answers[0] if len(set(answers)) == 1 else Unsettled.DISPUTED


@dataclass(frozen=True)
class SecondAnswerPolicy:
    share: float = 0.0
    every_bug: bool = False

    def asks(self, *, claims_bug: bool, lot: float) -> bool:
        """`lot` is uniform on [0, 1) and fixed for an image, so a larger share only adds images."""
        return (self.every_bug and claims_bug) or lot < self.share
