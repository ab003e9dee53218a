"""A preprocessing check's verdict in words, the same in the app and on the command line.

Annotators may read these, so they name no class.
"""

from prioritization.classifiers.clues import LEAST_IMAGES
from prioritization.classifiers.evidence import Evidence
from prioritization.classifiers.presets import CURRENT
from prioritization.classifiers.verdicts import State, Verdict

WRONG_ORDER = "The classes seem to be listed in the wrong order. Correct that first."

_MOST_NAMED = 3


def summary(evidence: Evidence, verdict: Verdict) -> str:
    labels = int((evidence.labels >= 0).sum()) if verdict.counts_ranked else verdict.labels
    basis = _count(evidence.sampled, "image") + (
        f" and {_count(labels, 'label')}" if labels else " without labels"
    )
    rivals = _listed([each for each in verdict.rivals if each != CURRENT])
    if verdict.state == State.NOT_CHECKED:
        return f"Not checked: it takes {LEAST_IMAGES} images or more labels, and has {basis}."
    if verdict.state == State.PASSED:
        return f"No warning, on {basis}. No preset is clearly better than the spec."
    if verdict.state == State.UNDECIDED:
        doubt = f"it cannot be told apart from {rivals}"
        if not rivals:
            doubt = "it is right only if the pool really is nearly all of one class"
        return f"Not settled, on {basis}. No preset is clearly better than the spec, but {doubt}."
    if verdict.recommended:
        return (
            f"The preprocessing is wrong. The preset {verdict.leader} is recommended, on {basis}."
        )
    doubt = f"it cannot be told apart from {rivals}" if rivals else "labels have yet to confirm it"
    return (
        f"The preprocessing is probably wrong, on {basis}. “{verdict.leader}” looks best, but "
        f"{doubt}."
    )


def sources(evidence: Evidence, verdict: Verdict, no_encoder: str) -> tuple[list[str], list[str]]:
    """What the verdict rests on, and what it does without. `no_encoder` is why there was none."""
    too_few = "" if evidence.clues_used else f"it takes {LEAST_IMAGES} images"
    used, unused = [], []
    for clue, name, reason in (
        ("spread", "the spread of classes", ""),
        ("decisiveness", "how clear and steady the predictions are", ""),
        ("encoder_agreement", "agreement with the encoder", no_encoder),
        ("batch_norm_mismatch", "batch-norm statistics", "the model's file has none"),
    ):
        if clue in evidence.clues_used:
            used.append(name)
        else:
            unused.append(f"{name} ({too_few or reason})")
    if verdict.labels:
        used.append(_count(verdict.labels, "label"))
    picked = int((evidence.labels >= 0).sum()) - verdict.labels
    on_mistakes = f"{_count(picked, 'label')} on likely mistakes"
    if verdict.counts_ranked:
        used.append(f"{on_mistakes}, which count for little")
    elif picked:
        unused.append(f"{on_mistakes} (any change looks like a gain on those)")
    elif not verdict.labels:
        unused.append("labels (there were none)")
    return used, unused


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _listed(names: list[str]) -> str:
    """In quotes, as some names hold a comma."""
    shown = [f"“{each}”" for each in names[:_MOST_NAMED]]
    if more := len(names) - len(shown):
        shown.append(f"{more} more")
    return " or ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
