"""How long a person takes for an answer, from the times that the server knows."""

from collections.abc import Sequence
from typing import NamedTuple

BREAK_SECONDS = 120  # a longer wait for one answer is not working time
SECONDS_PER_FURTHER_ANSWER = 10  # a grid of images may take that much longer
SENT_TOGETHER_SECONDS = 0.5
FEWEST_ANSWERS = 5


class Timing(NamedTuple):
    served: float
    stored: float


def seconds_per_answer(timings: Sequence[Timing]) -> float | None:
    """The mean over answers in the order stored. Those sent together share the time before them."""
    sends: list[list[Timing]] = []
    for timing in timings:
        if not sends or timing.stored - sends[-1][-1].stored > SENT_TOGETHER_SECONDS:
            sends.append([])
        sends[-1].append(timing)
    seconds, answers, previous = 0.0, 0, 0.0
    for send in sends:
        took = send[-1].stored - max(previous, min(timing.served for timing in send))
        if took <= BREAK_SECONDS + SECONDS_PER_FURTHER_ANSWER * (len(send) - 1):
            seconds, answers = seconds + took, answers + len(send)
        previous = send[-1].stored
    return seconds / answers if answers >= FEWEST_ANSWERS else None
