"""Score pools straight from their files, for the command line.

torch is imported only inside functions, so that a parent process can use the results without it.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from prioritization.classifiers.precision import FULL
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.images.decoding import decode_images
from prioritization.images.pools import PoolImage, PoolReader, Rejected, open_pool
from prioritization.images.references import ReferenceReader
from prioritization.signals.disk import Spiller
from prioritization.signals.store import Signals

if TYPE_CHECKING:
    from prioritization.classifiers.protocol import Classifier
    from prioritization.signals.encoder import Encoder

_CHUNK_IMAGES = 512
_CHUNK_PIXELS = 2**24


@dataclass(frozen=True)
class Model:
    source: Path | str  # A str is a Hub name.
    spec: Spec
    allow_code: bool
    device: str | None = None
    precision: str = FULL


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
    encoder_name: str | None = None,
) -> ScoredPool:
    """Progress, warnings and rejected files go to standard error."""
    from prioritization.classifiers.devices import describe_device
    from prioritization.signals.stages import precision_of

    classifier, classes = open_model(model)
    precision = precision_of(classifier, model.precision)
    if classifier.device.type != "cpu" or precision != model.precision:
        note(f"Scoring on {describe_device(classifier.device)}, in {precision} precision.")
    encoder = _load_encoder(encoder_name, model.device) if encoder_name else None
    score = partial(_score, classifier, stages, precision, encoder)

    examples = None
    if reference:  # First, because its labels are the likelier to need correcting.
        with naming("Reference set", reference), open_pool(reference) as reader:
            labelled = ReferenceReader(reader, classes)
            for problem in labelled.problems:
                note(f"Reference labels: {problem}")
            _, labels, signals = score(labelled, "Reference set")
            examples = signals, np.array(labels)
    with naming("Pool", pool), open_pool(pool) as reader:
        file_names, _, signals = score(reader, "Pool")
    if warning := collapse_warning(signals["predicted"], classes):
        note(f"{warning} The check command compares the presets.")
    return ScoredPool(classes, file_names, signals, examples)


def _load_encoder(name: str, device: str | None) -> "Encoder | None":
    from prioritization.signals.encoder import Encoder

    try:
        return Encoder(name, device=device)
    except InputError as error:
        note(f"Warning: Ranking without the second opinion. {error}")
        return None


def _score(
    classifier: "Classifier",
    stages: Sequence[str],
    precision: str,
    encoder: "Encoder | None",
    reader: PoolReader,
    title: str,
) -> tuple[list[str], list[int | str | None], Signals]:
    from prioritization.signals.stages import run_stages

    file_names: list[str] = []
    labels: list[int | str | None] = []
    embedded = Spiller()

    def groups(entries: Iterable[PoolImage | Rejected]) -> Iterator[list[bytes] | list[np.ndarray]]:
        for chunk in chunks(entries):
            file_names.extend(image.file_name for image in chunk)
            labels.extend(image.label for image in chunk)
            files = [image.data for image in chunk]
            if encoder:
                images = decode_images(files)
                embedded.add({"embedding": encoder.embed(images)})
            yield images if encoder else files

    refresh = 0.1 if sys.stderr.isatty() else 10  # A log needs few lines.
    with tqdm(reader, title, reader.total, unit=" files", mininterval=refresh) as entries:
        signals = run_stages(stages, classifier, groups(entries), precision=precision, on_disk=True)
    return file_names, labels, signals | embedded.signals()


def chunks(entries: Iterable[PoolImage | Rejected]) -> Iterator[list[PoolImage]]:
    chunk: list[PoolImage] = []
    pixels = 0
    for entry in entries:
        if isinstance(entry, Rejected):
            note(f"Rejected {entry.file_name}: {entry.reason}")
            continue
        chunk.append(entry)
        pixels += entry.width * entry.height
        if len(chunk) == _CHUNK_IMAGES or pixels >= _CHUNK_PIXELS:
            yield chunk
            chunk, pixels = [], 0
    if chunk:
        yield chunk


@contextmanager
def naming(title: str, path: Path) -> Iterator[None]:
    """Say which of the two inputs an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{title} {path}: {error}") from error


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
