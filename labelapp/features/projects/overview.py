"""The queues that Home and a project's page list. Nothing here grows with a pool's size."""

from dataclasses import dataclass

from django.db.models import QuerySet

from labelapp.core.accounts.models import User
from labelapp.core.labeling.models import QueueSettings, Tally
from labelapp.core.labeling.selectors import count_spent
from labelapp.core.ranking.models import Queue


@dataclass(frozen=True)
class QueueRow:
    queue: Queue
    options: QueueSettings
    answers: int
    is_assigned: bool  # to the viewer, or to everyone

    @property
    def goal(self) -> int:
        """0 for a comparison without a budget, since it serves only part of its pool."""
        if self.options.budget is not None:
            return self.options.budget
        return 0 if self.queue.is_comparison else self.queue.pool.size

    @property
    def is_spent(self) -> bool:
        return self.options.budget is not None and self.answers >= self.options.budget

    @property
    def serves_viewer(self) -> bool:
        is_open = self.options.state == QueueSettings.State.OPEN and not self.is_spent
        return (
            is_open and self.is_assigned and bool(self.queue.ranker_id or self.queue.job.is_active)
        )


def queue_rows(viewer: User, queues: QuerySet[Queue]) -> list[QueueRow]:
    """Ranked queues before comparisons, and then the newest first."""
    stored = QueueSettings.objects.filter(queue__in=queues).prefetch_related("assignees")
    settings = {each.pk: each for each in stored}
    spent = dict(Tally.objects.filter(queue__in=queues).values_list("queue", "spent"))
    related = ("project", "model", "baseline", "pool", "job", "retrain_job", "ranker")
    rows = []
    for queue in queues.select_related(*related).order_by("-kind", "-id"):
        options = settings.get(queue.pk)
        assignees = list(options.assignees.all()) if options else []
        answers = spent[queue.pk] if queue.pk in spent else count_spent(queue.pk)
        is_assigned = not assignees or viewer in assignees
        rows.append(QueueRow(queue, options or QueueSettings(queue=queue), answers, is_assigned))
    return rows
