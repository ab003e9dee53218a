"""Why an image stands where it does, stored as a code and a count for each image."""

from enum import IntEnum


class Reason(IntEnum):
    """The values are stored: add to them, and never renumber."""

    NONE = 0
    UNSURE = 1
    SHIFTED = 2
    MIRRORED = 3
    SMOOTHED = 4
    NEIGHBOURS = 5
    KNOWN_BUGS = 6
    PEERS = 7
    SECOND_OPINION = 8
    LEARNT = 9
    WEAKENED = 10
    LOOK_ALIKE = 11
    LABELS_NEARBY = 12
    COPY_OF_BUG = 13
    NO_PREDICTION = 14
    NO_ROW = 15


_TEXTS = {
    Reason.NONE: "nothing about it stands out",
    Reason.UNSURE: "the model is only {count}% sure",
    Reason.SHIFTED: "prediction flips when shifted",
    Reason.MIRRORED: "prediction flips when mirrored",
    Reason.SMOOTHED: "prediction flips when smoothed",
    Reason.NEIGHBOURS: "the model predicts other classes for images like it",
    Reason.KNOWN_BUGS: "resembles {count} confirmed bug{s}",
    Reason.PEERS: "{count} other model{s} predicted another class",
    Reason.SECOND_OPINION: "the second opinion sees another class",
    Reason.LEARNT: "its signals are like those of confirmed bugs",
    Reason.WEAKENED: "confidence drops when the image changes slightly",
    Reason.LOOK_ALIKE: "held back behind {count} near-duplicate{s}",
    Reason.LABELS_NEARBY: "labels of similar images speak against the prediction",
    Reason.COPY_OF_BUG: "a near-duplicate of it is labelled as another class",
    Reason.NO_PREDICTION: "the model gives NaN or infinity for it",
    Reason.NO_ROW: "there is no prediction for it",
}


def reason_text(code: int, count: int) -> str:
    """For a row of `Ranking.reasons`: its `reason` and its `reason_count`."""
    return _TEXTS[Reason(code)].format(count=count, s="" if count == 1 else "s")
