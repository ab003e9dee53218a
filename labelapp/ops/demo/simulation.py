"""A job in which two simulated annotators claim and answer images as people do.

Each step looks at what is stored before it acts, so it can be repeated after a kill.
"""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.answering import Submission, answer_all
from labelapp.core.labeling.claiming import claim
from labelapp.core.labeling.models import Item, Outcome, Purpose, QueueSettings
from labelapp.core.labeling.retrains import ranking_step
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.ranking.models import Queue
from labelapp.features.desk.services import add_note
from labelapp.features.projects.classes import edit_class, labelled_as
from labelapp.features.suites.freezing import freeze
from labelapp.features.suites.running import start_run

AUDITS = 120
ROUND = 24
DISPUTES = 3
SUITE_NAME = "Simulated labels"


def start_simulation(
    queue: Queue, comparison: Queue, annotators: tuple[User, User], truth: Sequence[int]
) -> None:
    """`truth` has each image's class, by the number that is its file's name."""

    def act(action: str, where: Queue, user: User, **arguments: int) -> Step:
        given = {"action": action, "queue_id": where.pk, "user_id": user.pk, "truth": list(truth)}
        return Step(task=Task.SIMULATE_DEMO, arguments=given | arguments, weight=1)

    first, second = annotators
    steps = [
        act("settle", comparison, first),
        act("audit", queue, first),
        ranking_step(queue),
        act("label", queue, first, total=AUDITS + ROUND),
        ranking_step(queue),
        act("skip", queue, second),
        act("label", queue, first, total=AUDITS + 2 * ROUND),
        act("answer_skipped", queue, second),
        ranking_step(queue),
        act("label", queue, second, total=2 * ROUND),
        ranking_step(queue),
        act("conclude", comparison, queue.created_by),
    ]
    for phase, step in enumerate(steps):
        step.phase = phase
    title = "Add the demo's simulated labels"
    start_job(queue.project_id, title, steps, waits_for=[queue.job, comparison.job])


def simulate(
    work: Work, *, action: str, queue_id: int, user_id: int, truth: list[int], **arguments: Any
) -> None:
    actor = _Actor(Queue.objects.get(pk=queue_id), User.objects.get(pk=user_id), truth)
    getattr(actor, action)(**arguments)


class _Actor:
    def __init__(self, queue: Queue, user: User, truth: list[int]) -> None:
        self.queue, self.user, self.truth = queue, user, truth
        self.classes = list(queue.project.categories.all())

    def label(self, total: int) -> None:
        """Until this many of the queue's answers are this annotator's."""
        given = standing_verdicts().filter(queue=self.queue, user=self.user)
        while (missing := total - given.count()) > 0:
            if not (cards := claim(self.user, self.queue.pk, min(missing, ROUND)).items):
                return  # A visitor has paused the queue.
            self._send([self._answer(card.id, card.file_name) for card in cards])

    def audit(self) -> None:
        """Labels random images, so that the accuracy's interval is narrow enough to read."""
        queue = Queue.objects.filter(pk=self.queue.pk)
        queue.update(audit_share=1)
        self.label(AUDITS)
        queue.update(audit_share=None)

    def settle(self) -> None:
        """Labels some of a comparison's disagreements, and leaves it paused as it was."""
        options = QueueSettings.objects.filter(queue=self.queue)
        options.update(state=QueueSettings.State.OPEN)
        self.label(ROUND)
        options.update(state=QueueSettings.State.PAUSED)

    def skip(self) -> None:
        """So that the other annotator gets the same images.

        Asking for second answers would stop the desk from counting a visitor's bugs.
        """
        if not self.queue.answers.filter(user=self.user).exists():
            cards = claim(self.user, self.queue.pk, ROUND).items
            self._send([Submission(card.id, Outcome.SKIP) for card in cards])

    def answer_skipped(self) -> None:
        """Slips on a few that the other annotator has answered, which leaves them disputed."""
        items = Item.objects.filter(queue=self.queue, user=self.user).order_by("id")
        others = standing_verdicts().exclude(user=self.user).values("image")
        shared = items.filter(entry__image__in=others, purpose=Purpose.RANKED)
        slips = list(shared.values_list("pk", flat=True)[:DISPUTES])
        rows = items.values_list("pk", "entry__file_name")
        self._send([self._answer(pk, name, slips=pk in slips) for pk, name in rows])
        note = "Simulated note: I may have pressed the key next to the right one."
        for pk in slips:
            add_note(self.user, self.queue, pk, note, key="simulated")

    def conclude(self) -> None:
        """Does a lead's part: chooses each class's examples, and runs a suite on both versions."""
        for category in self.classes:
            examples = labelled_as(category).values_list("pk", flat=True)[:3]
            edit_class(self.user, category, examples=list(examples))
        suite = self.queue.project.suites.filter(name=SUITE_NAME).first()
        suite = suite or freeze(self.user, self.queue.pool, SUITE_NAME)
        if not suite.runs.exists():
            start_run(self.user, suite, self.queue.model)

    def _answer(self, item_id: int, file_name: str, *, slips: bool = False) -> Submission:
        position = self.truth[int(PurePosixPath(file_name).stem)]
        if slips:
            position += -1 if position else 1
        return Submission(item_id, Outcome.CLASS, self.classes[position].name, f"{item_id}")

    def _send(self, submissions: list[Submission]) -> None:
        for result in answer_all(self.user, self.queue.pk, submissions):
            if isinstance(result, Exception):
                raise result
