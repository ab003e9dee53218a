"""Stores what the verifier found on one image, in verifying workers only."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelapp.base import files
from labelapp.core.jobs.worker import Work
from labelapp.features.robustness import counterexamples
from labelapp.features.robustness.findings import Finding
from labelapp.features.robustness.models import Attempt, Target
from labelapp.features.robustness.rounding import rounded
from prioritization.classifiers.protocol import Classifier
from prioritization.robustness.subject import Subject
from prioritization.robustness.verdicts import Result, Verdict

FOLDER = "robustness"
_NOT_WHOLE = "The model takes whole levels, and no counterexample was found among them."


class Recorder:
    def __init__(
        self,
        work: Work,
        finding: Finding,
        classifier: Classifier,
        subject: Subject,
        pixels: np.ndarray,
    ) -> None:
        self._work, self._target, self.robustness = work, finding.target, finding.now
        self._classifier, self._subject, self._pixels = classifier, subject, pixels
        self._class_ids = finding.target.owner.revision.class_ids
        self._label = self._class_ids.index(finding.now.predicted)

    def add(self, epsilon: float, result: Result, *, from_template: bool) -> Attempt:
        with files.deleted_on_error() as written:
            attempt = self._note(epsilon, result, written)
            attempt.from_template = from_template
            attempt.template_file = _saved_template(result, written)
            with self._work.atomic():
                attempt.save()
        return attempt

    def finish(self, trials: Sequence[tuple[float, Result]]) -> None:
        """With a search's trials, all or none, since a search cannot go on from half of them."""
        stored = {each.epsilon for each in self.robustness.runs}
        results = {epsilon: result for epsilon, result in trials if epsilon not in stored}
        with files.deleted_on_error() as written:
            attempts = [self._note(*trial, written) for trial in results.items()]
            for attempt in attempts:
                if attempt.epsilon in self.robustness.frontier:  # A version repeats no others.
                    attempt.template_file = _saved_template(results[attempt.epsilon], written)
            with self._work.atomic():
                Attempt.objects.bulk_create(attempts)
                Target.objects.filter(pk=self._target.pk).update(is_finished=True)

    def _note(self, epsilon: float, result: Result, written: list[str]) -> Attempt:
        if not self._classifier.normalises:
            result = self._in_whole_levels(epsilon, result)
        attempt = Attempt(
            target=self._target,
            epsilon=epsilon,
            verdict=result.verdict,
            seconds=result.seconds,
            nodes=result.nodes,
            reason=result.reason,
        )
        if result.counterexample is not None:
            self._add_counterexample(attempt, result.counterexample, written)
        self.robustness = replace(self.robustness, runs=[*self.robustness.runs, attempt])
        return attempt

    def _in_whole_levels(self, epsilon: float, result: Result) -> Result:
        """A model that takes uint8 rounds a change, which may carry it beyond ε."""
        if result.counterexample is None:
            return result
        original, most = self._pixels.ravel(), math.floor(epsilon)
        point = original + (np.rint(result.counterexample) - original).clip(-most, most)
        outputs = self._subject.run(point[None])[0]
        if outputs[self._label] <= np.delete(outputs, self._label).max():
            return replace(result, counterexample=point)
        return replace(result, verdict=Verdict.UNKNOWN, counterexample=None, reason=_NOT_WHOLE)

    def _add_counterexample(self, attempt: Attempt, point: np.ndarray, written: list[str]) -> None:
        original, altered = self._pixels, point.reshape(self._pixels.shape)
        outputs = np.array(self._subject.run(point[None])[0])
        outputs[self._label] = -np.inf  # A tie breaks the property too.
        attempt.mistaken_for = self._class_ids[outputs.argmax()]
        attempt.distance = float(np.abs(altered.astype(np.float64) - original).max())
        attempt.counterexample_file = _saved(counterexamples.to_bytes(original, altered), written)
        if image := rounded(self._classifier, original, altered, self._label, attempt.epsilon):
            attempt.rounded_file, attempt.rounded_digest = _saved(image.data, written), image.digest


def _saved_template(result: Result, written: list[str]) -> str:
    """The first bounds decide most runs, and leave nothing to start from."""
    template = result.template
    if template is None or (template.counterexample is None and not template.plans):
        return ""
    return _saved(template.to_bytes(), written)


def _saved(data: bytes, written: list[str]) -> str:
    written.append(files.save(FOLDER, data))
    return written[-1]
