"""What a person is told of an item before answering it. It is the same for every purpose."""

from collections.abc import Sequence
from dataclasses import dataclass

from labelapp.core.labeling.models import Item
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue


@dataclass(frozen=True)
class Card:
    id: int
    file_name: str
    image_url: str
    choices: list[str]
    predicted: str | None


def cards_of(queue: Queue, items: Sequence[Item], *, show_prediction: bool) -> list[Card]:
    names, cards = class_names(queue.project_id), []
    for item in items:
        ranker = queue.ranker if item.queue_id == queue.pk else item.queue.ranker
        assert ranker
        predicted = int(arrays.predicted_classes(ranker)[item.entry.index])
        likeliest = arrays.classes_to_offer(ranker)[item.entry.index]
        cards.append(
            Card(
                id=item.pk,
                file_name=item.entry.file_name,
                image_url=item.entry.image.url,
                choices=_choices(names, set(likeliest.tolist())),
                predicted=names[predicted] if show_prediction else None,
            )
        )
    return cards


def _choices(names: dict[int, str], likeliest: set[int]) -> list[str]:
    # With few classes every one is a choice, so the list says nothing about the model.
    if len(names) <= arrays.LIKELIEST:
        return list(names.values())
    return [name for class_id, name in names.items() if class_id in likeliest]
