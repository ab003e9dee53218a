"""Where a queue's work stands, for its settings page and route."""

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.labeling import second_answers, tallies
from labelapp.core.labeling.models import SecondRequest
from labelapp.core.labeling.succession import with_predecessors
from labelapp.core.ranking.models import Queue
from labelapp.features.quality.chosen_gold import usable_gold


@repeatable
def progress_of(queue: Queue) -> dict[str, int]:
    lock_project(queue.project_id)
    second_answers.follow_predictions(queue.pk)
    return {
        "spent": tallies.spent(queue),
        "seconds_waiting": SecondRequest.objects.filter(
            queue__in=with_predecessors(queue.pk)
        ).count(),
        "gold_images": usable_gold(queue),
    }
