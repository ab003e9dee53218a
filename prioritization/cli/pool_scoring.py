"""Score pools straight from their files, for the command line.

torch is imported only inside functions, so that a parent process can use the results without it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from prioritization.classifiers.precision import FULL
from prioritization.classifiers.spec import Spec
from prioritization.cli.pool_embedding import embed_rows
from prioritization.cli.pool_reading import chunks, naming, note, progress
from prioritization.cli.table_scoring import TableModel
from prioritization.errors import InputError
from prioritization.exchange.references import ReferenceReader
from prioritization.images.pools import PoolImage, PoolReader, Rejected, open_pool
from prioritization.labels import MOST_FAILURES_NAMED, NO_PREDICTION, NO_ROW, failure_warning
from prioritization.ranking.methods import Method
from prioritization.signals.encoder_options import default_limit, most_useful_first
from prioritization.signals.store import Signals

if TYPE_CHECKING:
    from prioritization.classifiers.protocol import Classifier


@dataclass(frozen=True)
class Model:
    source: Path | str  # A str is a Hub name.
    spec: Spec
    allow_code: bool
    device: str | None = None
    precision: str = FULL


@dataclass(frozen=True)
class SecondOpinion:
    encoder: str  # a Hub name or a folder
    embeds_all: bool


@dataclass(frozen=True)
class _Scored:
    title: str
    reader: PoolReader
    file_names: list[str]
    labels: list[int | str | None]
    signals: Signals


@dataclass(frozen=True)
class ScoredPool:
    classes: Sequence[str]
    file_names: list[str]
    signals: Signals
    reference: tuple[Signals, np.ndarray] | None


def open_model(model: Model) -> tuple["Classifier", Sequence[str]]:
    """With its class names, which are indices where it has none."""
    from prioritization.classifiers.loading import load_classifier

    classifier = load_classifier(
        model.source, model.spec, device=model.device, allow_code=model.allow_code
    )
    for warning in classifier.warnings:
        note(f"Warning: {warning}")
    indices = [str(index) for index in range(classifier.class_count)]
    return classifier, classifier.spec.classes or indices


def collapse_warning(predicted: np.ndarray, classes: Sequence[str]) -> str | None:
    from prioritization.classifiers.symptoms import collapsed_class

    if (collapse := collapsed_class(predicted, len(classes))) is None:
        return None
    return (
        f"Warning: {collapse.share:.0%} of the predictions are {classes[collapse.class_index]!r}. "
        "Unless the pool really is of one class, the preprocessing is wrong."
    )


def score_pool(
    model: Model,
    stages: Sequence[str],
    pool: Path,
    reference: Path | None,
    second_opinion: SecondOpinion | None = None,
) -> ScoredPool:
    """Progress, warnings and rejected files go to standard error."""
    from prioritization.classifiers.devices import describe_device
    from prioritization.signals.stages import precision_of

    classifier, classes = open_model(model)
    precision = precision_of(classifier, model.precision)
    if classifier.device.type != "cpu" or precision != model.precision:
        note(f"Scoring on {describe_device(classifier.device)}, in {precision} precision.")
    score = partial(_score, classifier, stages, precision)

    examples = None
    with ExitStack() as stack:  # They stay open for the encoder, so an archive is unpacked once.
        if reference:  # First, because its labels are the likelier to need correcting.
            with naming("Reference set", reference):
                labelled = ReferenceReader(stack.enter_context(open_pool(reference)), classes)
                for problem in labelled.problems:
                    note(f"Reference labels: {problem}")
                examples = score(labelled, "Reference set")
        with naming("Pool", pool):
            own = score(stack.enter_context(open_pool(pool)), "Pool")
        if warning := collapse_warning(own.signals["predicted"], classes):
            note(f"{warning} The check command compares the presets.")
        if len(failed := np.flatnonzero(own.signals["predicted"][:] == NO_PREDICTION)):
            names = [own.file_names[row] for row in failed[:MOST_FAILURES_NAMED]]
            note(failure_warning("The model", names, len(failed)))
        if second_opinion:
            _add_embeddings([own, examples] if examples else [own], second_opinion, model.device)
    taught = (examples.signals, np.array(examples.labels)) if examples else None
    return ScoredPool(classes, own.file_names, own.signals, taught)


def score_table(
    table: Model,
    method: Method,
    pool: Path,
    reference: Path | None,
    second_opinion: SecondOpinion | None = None,
) -> ScoredPool:
    """Like `score_pool`, for a table of predictions."""
    model = TableModel(Path(table.source), table.spec.classes, method)

    def score(reader: PoolReader, title: str) -> _Scored:
        with progress(reader, title, reader.total) as entries:
            return _Scored(title, reader, *model.signals(entries))

    with ExitStack() as stack:
        with naming("Pool", pool):
            scored = [score(stack.enter_context(open_pool(pool)), "Pool")]
        if reference:
            with naming("Reference set", reference):
                labelled = ReferenceReader(stack.enter_context(open_pool(reference)), model.classes)
                for problem in labelled.problems:
                    note(f"Reference labels: {problem}")
                scored.append(score(labelled, "Reference set"))
        if second_opinion:
            _add_embeddings(scored, second_opinion, table.device)
    taught = (scored[1].signals, np.array(scored[1].labels)) if reference else None
    return ScoredPool(model.classes, scored[0].file_names, scored[0].signals, taught)


def _score(
    classifier: "Classifier", stages: Sequence[str], precision: str, reader: PoolReader, title: str
) -> _Scored:
    from prioritization.signals.stages import run_stages

    file_names: list[str] = []
    labels: list[int | str | None] = []

    def groups(entries: Iterable[PoolImage | Rejected]) -> Iterator[list[bytes]]:
        for chunk in chunks(entries):
            file_names.extend(image.file_name for image in chunk)
            labels.extend(image.label for image in chunk)
            yield [image.data for image in chunk]

    with progress(reader, title, reader.total) as entries:
        signals = run_stages(stages, classifier, groups(entries), precision=precision, on_disk=True)
    return _Scored(title, reader, file_names, labels, signals)


def _add_embeddings(pools: list[_Scored], wanted: SecondOpinion, device: str | None) -> None:
    """To each of the pools, or with a warning to none."""
    from prioritization.signals.encoder import Encoder

    embedded = []
    try:
        encoder = Encoder(wanted.encoder, device=device)
        limit = None if wanted.embeds_all else default_limit(encoder.device.type)
        for pool in pools:
            rows = most_useful_first(pool.signals["confidence"])
            rows = rows[pool.signals["predicted"][rows] != NO_ROW][:limit]
            title = f"{pool.title}, second opinion"
            embedded.append(embed_rows(encoder, pool.reader, pool.file_names, rows, title))
    except (InputError, RuntimeError) as error:  # The second is torch's.
        note(f"Warning: Ranking without the second opinion. {error}")
        return
    for pool, signal in zip(pools, embedded, strict=True):
        pool.signals.update(signal)
