"""The scoring loop. It works in stages, so that a queue can open after the first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.classifiers.batches import in_batches
from prioritization.classifiers.precision import FULL, HALF, PRECISIONS
from prioritization.classifiers.preprocessing import Images
from prioritization.classifiers.protocol import Classifier
from prioritization.signals import feeding, photographs
from prioritization.signals.close_calls import CloseCalls
from prioritization.signals.disk import spill
from prioritization.signals.feeding import Group
from prioritization.signals.mutants import mutant_signals
from prioritization.signals.passes import PASSES, Tensors
from prioritization.signals.store import Signals, concatenate, select

# A GPU is waited for once in a window of batches, whose close calls are then computed together.
_WINDOW_BATCHES = 16
_WINDOW_PIXEL_VALUES = 2**29
_FOR_PROBES = ("contenders", "confidence")
# Past this share of close calls, decoding in full at once is the faster way.
_MOST_DECODED_TWICE = 2 / 3
_LEAST_TO_JUDGE = 32
_AT_ONCE = 16  # photographs on a CPU: about a second of work

_CLOSE_CALLS: WeakKeyDictionary[Classifier, CloseCalls] = WeakKeyDictionary()


def run_stage(
    stage: str,
    classifier: Classifier,
    images: Images,
    earlier: Signals | None = None,
    *,
    precision: str = FULL,
) -> Signals:
    """One stage's own signals, one row an image. docs/library.md lists them.

    "probes" needs `earlier` from "sketch", and "mutants" from "forward", for the same images.
    """
    if len(images) == 0 and stage != "mutants":
        # One blank image gives every signal its width and type.
        blank = np.zeros((1, 1, 1), np.uint8)
        earlier = run_stage("sketch", classifier, blank) if stage == "probes" else None
        return select(run_stage(stage, classifier, blank, earlier), slice(0))
    if stage == "probes" and (earlier is None or len(earlier["predicted"]) != len(images)):
        raise ValueError("the probes stage needs the sketch stage's signals for the same images")
    return run_stages([stage], classifier, [images], earlier, precision=precision)


def run_stages(
    stages: Sequence[str],
    classifier: Classifier,
    groups: Iterable[Group],
    earlier: Signals | None = None,
    *,
    precision: str = FULL,
    limits: Limits = DEFAULT_LIMITS,
    on_disk: bool = False,
    on_scored: Callable[[int], object] = lambda count: None,
) -> Signals:
    """The signals of all these stages, for a stream of at least one image.

    Files of large JPEGs are decoded at reduced size, except where that could change a prediction.
    `on_scored` is called after each batch, with the number of its images.
    """
    if unknown := set(stages) - {*PASSES, "mutants"}:
        raise ValueError(f"stage must be one of {', '.join(PASSES)}, mutants; not {min(unknown)!r}")
    passes = [stage for stage in stages if stage != "mutants"]
    loop = _Loop(passes, classifier, precision_of(classifier, precision) == HALF, limits, on_scored)
    scoring = loop.with_mutants if "mutants" in stages else loop.by_window
    parts = scoring(groups, earlier or {})
    return spill(parts) if on_disk else concatenate(list(parts))


def precision_of(classifier: Classifier, wanted: str) -> str:
    """What scoring will use: half precision is for torch models on a GPU."""
    if wanted not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}; not {wanted!r}")
    return wanted if classifier.has_half else FULL


def close_calls_of(classifier: Classifier) -> CloseCalls:
    return _CLOSE_CALLS.setdefault(classifier, CloseCalls())


class _Queued(NamedTuple):
    signals: Tensors  # on their way to the host
    logits: torch.Tensor | None


@dataclass(frozen=True)
class _Loop:
    stages: Sequence[str]
    classifier: Classifier
    half: bool
    limits: Limits
    on_scored: Callable[[int], object]

    @property
    def _uncounted(self) -> "_Loop":
        return replace(self, on_scored=lambda count: None)

    def with_mutants(self, groups: Iterable[Group], earlier: Signals) -> Iterator[Signals]:
        """A group at a time, as each mutant of the model is costly to make."""
        spec = self.classifier.spec
        counts = {"input_mutants": spec.input_mutants, "model_mutants": spec.model_mutants}
        for group in groups:
            images = feeding.decoded(group, self.limits)
            given, earlier = _split(earlier, len(images))
            parts = self._uncounted.by_window([images], given)
            own = concatenate(list(parts)) if self.stages else {}
            yield own | mutant_signals(self.classifier, images, (given | own) or None, **counts)
            self.on_scored(len(images))

    def by_window(self, groups: Iterable[Group], earlier: Signals) -> Iterator[Signals]:
        earlier = {name: earlier[name] for name in _FOR_PROBES if name in earlier}
        fitter = photographs.Fitter(self.classifier, self.limits)
        # For this stream alone: how much a reduced decode changes depends on the photographs.
        close_calls = CloseCalls(first_sample=4, later_sample=2)

        def keep_in_step(signals: Signals) -> Signals:
            nonlocal earlier
            _, earlier = _split(earlier, len(next(iter(signals.values()))))
            return signals

        for has_photographs, alike in groupby(groups, photographs.are_among):
            if has_photographs:
                for files in photographs.in_windows(cast(Iterable[Sequence[bytes]], alike)):
                    yield keep_in_step(self._of_photographs(files, earlier, fitter, close_calls))
                continue
            batches = feeding.feed(self.classifier, alike, self.limits)
            for first in batches:
                more = min(_WINDOW_BATCHES - 1, _WINDOW_PIXEL_VALUES // first.numel())
                yield keep_in_step(self._window(chain([first], islice(batches, more)), earlier)[0])

    def _of_photographs(
        self,
        files: list[bytes],
        earlier: Signals,
        fitter: photographs.Fitter,
        close_calls: CloseCalls,
    ) -> Signals:
        """From reduced decodes, and then again from a full decode for each close call."""
        size = self.classifier.batch_size if self.classifier.device.type == "cuda" else _AT_ONCE
        if self.stages == ["probes"]:  # They make no prediction.
            batches = (fitter.reduced(some)[0] for some in _parts(files, size))
            return self._window(batches, earlier)[0]
        if close_calls.recomputed > _MOST_DECODED_TWICE * max(close_calls.seen, _LEAST_TO_JUDGE):
            return self._window(map(fitter.exact, _parts(files, size)), earlier)[0]
        risks: list[np.ndarray | None] = []

        def reduced(some: list[bytes]) -> torch.Tensor:
            pixels, own_risks = fitter.reduced(some)
            risks.extend(own_risks)
            return pixels

        signals, logits = self._window(map(reduced, _parts(files, size)), earlier, True)
        inexact = {row: risk for row, risk in enumerate(risks) if risk is not None}
        places = np.array(list(inexact))

        def recompute(chosen: np.ndarray) -> torch.Tensor:
            rows = places[chosen]
            again = map(fitter.exact, _parts([files[row] for row in rows], size))
            exact, exact_logits = self._uncounted._window(again, select(earlier, rows), True)
            for name, values in exact.items():
                signals[name][rows] = values
            return exact_logits

        if inexact:
            close_calls.settle(logits[places], recompute, np.stack(list(inexact.values())))
        return signals

    def _window(
        self, batches: Iterable[torch.Tensor], earlier: Signals, with_logits: bool = False
    ) -> tuple[Signals, torch.Tensor]:
        images: list[np.ndarray] = []
        queued, rest = [], earlier
        for pixels in batches:
            given, rest = _split(rest, len(pixels))
            queued += self._queue(pixels, given, self.half, with_logits or self.half)
            self.on_scored(len(pixels))
            if self.half:
                images += list(pixels.numpy())
        signals = self._collect(queued)

        def recompute(rows: np.ndarray) -> torch.Tensor:
            again, size = [], self.classifier.batch_size
            for part in np.split(rows, range(size, len(rows), size)):
                pixels = feeding.host_pixels(self.classifier, len(part))
                np.stack([images[row] for row in part], out=pixels.numpy())
                again += self._queue(pixels, select(earlier, part), half=False, with_logits=True)
            for name, values in self._collect(again).items():
                signals[name][rows] = values
            return _logits(again)

        logits = _logits(queued)
        if self.half and "predicted" in signals:
            close_calls_of(self.classifier).settle(logits, recompute)
        return signals, logits

    def _queue(
        self, pixels: torch.Tensor, earlier: Signals, half: bool, with_logits: bool
    ) -> list[_Queued]:
        """On a GPU this only gives it the work."""
        device = self.classifier.device

        def run(rows: slice) -> _Queued:
            batch = feeding.upload(pixels[rows], device)
            given = {name: torch.tensor(each[rows]).to(device) for name, each in earlier.items()}
            signals: Tensors = {}
            logits = None
            for stage in self.stages:
                own, own_logits = PASSES[stage](self.classifier, batch, given, half)
                signals |= own
                given |= own
                logits = logits if own_logits is None else own_logits
            signals = {name: feeding.download(values) for name, values in signals.items()}
            return _Queued(signals, logits if with_logits else None)

        return in_batches(self.classifier, len(pixels), run, size=len(pixels))

    def _collect(self, queued: list[_Queued]) -> Signals:
        feeding.wait_for(self.classifier.device)
        return concatenate([{name: x.numpy() for name, x in each.items()} for each, _ in queued])


def _logits(queued: list[_Queued]) -> torch.Tensor:
    return torch.cat([x.logits for x in queued if x.logits is not None] or [torch.empty(0)])


def _parts(files: list[bytes], size: int) -> Iterator[list[bytes]]:
    return (files[start : start + size] for start in range(0, len(files), size))


def _split(signals: Signals, count: int) -> tuple[Signals, Signals]:
    return select(signals, slice(count)), select(signals, slice(count, None))
