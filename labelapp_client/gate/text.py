"""A run in words, for a log."""

import unicodedata
from collections.abc import Iterator, Sequence

from labelapp_client.replies import Counts, Result, Run, RunImage, Suite

SHOWN = 20  # classes, and regressed images
_NOT_TEXT = {"Cc", "Cs", "Cn", "Zl", "Zp"}


def printable(line: str) -> str:
    """Escapes what XML cannot hold, or a terminal or a CI's log would obey."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in _NOT_TEXT else letter
        for letter in line
    )


def describe_regression(image: RunImage) -> str:
    mistake = f"labelled {image.label}, predicted {image.predicted}"
    if image.label_now == image.label:
        return mistake
    return f"{mistake} (the label is now {image.label_now or 'unsettled'})"


def comparison(
    suite: Suite, run: Run, result: Result, regressed: Sequence[RunImage]
) -> Iterator[str]:
    yield f"Suite     {suite.name}, {result.images:,} images"
    for role, model in (("Model", run.model), ("Baseline", run.baseline)):
        if model:
            yield f"{role:9} {model.name} (model {model.id}, spec revision {model.revision})"
            if missing := model.missing_classes:
                yield f"{'':9} has no output for {len(missing):,} of the suite's classes"
    if suite.corrected or suite.unsettled:
        yield (
            f"Note      Labels corrected since the freeze: {suite.corrected:,}; no longer settled: "
            f"{suite.unsettled:,}. The run uses the frozen ones."
        )
    yield ""
    columns = ["Baseline", "Regressed", "Fixed", "Still wrong"] if run.baseline else ["Wrong"]
    yield _row(["Images", "Accuracy", *columns], "Label")
    if result.exposed:
        if result.unexposed:
            yield _row(_cells(result.unexposed), "(unexposed)")
        yield _row(_cells(result.exposed), "(exposed)")
    yield _row(_cells(result), "(all)")
    for each in result.classes[:SHOWN]:
        yield _row(_cells(each), each.label)
    yield from _and_more(len(result.classes), "classes")
    yield "A suite is no random sample: accuracy on it is not a pool's accuracy."
    if result.exposed:
        yield (
            "The labels of the exposed images were exported, so a model may have learnt them. "
            "The limits cover all images, but only the unexposed ones show a real gain."
        )
    if regressed:
        yield ""
        for image in regressed[:SHOWN]:
            yield f"Regressed {image.file_name}: {describe_regression(image)}"
        yield from _and_more(result.regressed or 0, "regressed images")


def _cells(counts: Counts) -> list[str]:
    cells = [f"{counts.images:,}", f"{counts.accuracy:.2%}"]
    if counts.baseline_accuracy is None:
        return [*cells, f"{counts.wrong:,}"]
    changes = (counts.regressed, counts.fixed, counts.still_wrong)
    return [*cells, f"{counts.baseline_accuracy:.2%}", *(f"{each:,}" for each in changes)]


def _row(cells: Sequence[str], label: str) -> str:
    return "".join(f"{cell:>11}  " for cell in cells) + label


def _and_more(count: int, noun: str) -> Iterator[str]:
    if count > SHOWN:
        yield f"... and {count - SHOWN:,} more {noun}"
