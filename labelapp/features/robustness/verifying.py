"""The steps of a check, in verifying workers only."""

import contextlib
import functools
import time
from collections.abc import Sequence

import numpy as np
from django.conf import settings

from labelapp.base import files
from labelapp.core.classifiers.loading import classifier_of, predict
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image
from labelapp.features.robustness.findings import Finding, findings_of
from labelapp.features.robustness.models import Attempt, RobustnessCheck, Target
from labelapp.features.robustness.recording import Recorder
from prioritization.classifiers.protocol import Classifier
from prioritization.errors import InputError
from prioritization.labels import NO_PREDICTION
from prioritization.robustness.properties import keeps_label
from prioritization.robustness.radius import bracket_radius, search_epsilon
from prioritization.robustness.reading import read_classifier
from prioritization.robustness.subject import Subject
from prioritization.robustness.templates import Template
from prioritization.robustness.verdicts import Verdict
from prioritization.robustness.verifier import verify

CANCEL_POLL_SECONDS = 0.5


# As many as the worker keeps classifiers. They hash by identity, which their protocol omits.
@functools.lru_cache(maxsize=2)
def _subject_of(classifier: Classifier) -> Subject:
    return read_classifier(classifier)


def _check_of(work: Work) -> RobustnessCheck:
    check = RobustnessCheck.objects.filter(job=work.job).first()
    if check is None:
        raise InputError("A later job has taken over this check.")
    if check.is_outdated:
        raise InputError("The model's spec was corrected while the check ran.")
    return check


def predict_images(work: Work) -> None:
    """All of them first, so that the misclassified are known before any proof."""
    check = _check_of(work)
    classifier = classifier_of(check.revision)
    targets = list(check.targets.order_by("entry__image"))
    images = Image.objects.filter(pk__in=check.targets.values("entry__image")).order_by("id")
    outputs = np.concatenate([predict(classifier, batch) for batch in decoded_batches(images)])
    for target, output in zip(targets, outputs, strict=True):
        if output == NO_PREDICTION:
            raise InputError(
                f"The model gives NaN or infinity for {target.entry.file_name}, so nothing can be "
                "proved there. Start a check without that image."
            )
        # One that has attempts keeps the prediction that they are about.
        target.predicted = target.predicted or check.revision.class_ids[output]
    obstacle = _subject_of(classifier).obstacle  # type: ignore[arg-type]
    with work.atomic():
        Target.objects.bulk_update(targets, ["predicted"], batch_size=300)
        RobustnessCheck.objects.filter(pk=check.pk).update(obstacle=obstacle)


def verify_image(work: Work, *, position: int) -> None:
    check = _check_of(work)
    for finding in findings_of(check, position):
        if finding.now.is_pending:
            _ImageVerifier(work, check, finding).run()


class _ImageVerifier:
    def __init__(self, work: Work, check: RobustnessCheck, finding: Finding) -> None:
        self._work, self._check, self._finding = work, check, finding
        classifier = classifier_of(check.revision)
        [images] = decoded_batches(Image.objects.filter(pk=finding.target.entry.image_id))
        self._subject = _subject_of(classifier)  # type: ignore[arg-type]
        self._pixels = classifier.preprocess(images)[0].numpy()
        self._label = check.revision.class_ids.index(finding.now.predicted)
        self._recorder = Recorder(work, finding, classifier, self._subject, self._pixels)
        self._next_poll, self._is_lost = 0.0, False

    def run(self) -> None:
        before = self._finding.before
        epsilons = self._check.epsilons or (before.frontier if before else [])
        self._try_each(epsilons)
        # A version that loses its parent's proof still has some radius, which a search can find.
        if not self._check.epsilons and self._recorder.robustness.proved_to is None:
            self._search(**({"start": float(f"{0.9 * epsilons[0]:.3g}")} if epsilons else {}))
        else:
            self._recorder.finish([])

    def _try_each(self, rising: Sequence[float]) -> None:
        """Downwards: a large ε breaks at once, and the first proof covers all below it."""
        before_a_crash = self._recorder.robustness.attempts
        tried = {each.epsilon: each for each in before_a_crash}
        for smaller, epsilon in reversed(list(enumerate(rising))):
            attempt = tried.get(epsilon) or self._try(epsilon, self._seconds_left / (smaller + 1))
            if attempt.verdict == Verdict.VERIFIED:
                return

    def _try(self, epsilon: float, seconds: float) -> Attempt:
        result = verify(
            self._subject,
            keeps_label(self._pixels, self._label, self._subject.output_size, epsilon),
            timeout=seconds,
            template=self._parent_template(epsilon),
            device=settings.DEVICE,
            should_stop=self._should_stop,
        )
        return self._recorder.add(epsilon, result, from_template=result.used_template)

    def _search(self, **start: float) -> None:
        is_radius = self._check.mode == RobustnessCheck.Mode.RADIUS
        found = (bracket_radius if is_radius else search_epsilon)(
            self._subject,
            self._pixels,
            self._label,
            timeout=self._seconds_left,
            should_stop=self._should_stop,
            device=settings.DEVICE,
            **start,
        )
        self._recorder.finish(found.trials)

    @property
    def _seconds_left(self) -> float:
        return max(self._check.seconds - self._recorder.robustness.seconds, 0)

    def _parent_template(self, epsilon: float) -> Template | None:
        stored = Attempt.objects.filter(
            target__owner=self._check.parent_id or 0,
            target__position=self._finding.target.position,
            epsilon=epsilon,
        ).first()
        if stored and stored.template_file:
            # It is only a plan: if it is deleted meanwhile, or of another format, do without.
            with contextlib.suppress(FileNotFoundError, InputError):
                return Template.from_bytes(files.read(stored.template_file))
        return None

    def _should_stop(self) -> bool:
        """The timeout that this causes is never stored: a step that is not held cannot commit."""
        if not self._is_lost and time.monotonic() > self._next_poll:
            self._next_poll = time.monotonic() + CANCEL_POLL_SECONDS
            self._is_lost = not self._work.is_held()
        return self._is_lost
