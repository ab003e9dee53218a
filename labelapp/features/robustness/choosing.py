"""Which labelled images of a pool a check is about."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import class_ids, class_names
from prioritization.errors import InputError

DEFAULT_IMAGES = 20
MAX_IMAGES = 900  # also keeps a query's variables under SQLite's least limit


@dataclass(frozen=True)
class Choice:
    """Either `file_names`, or a sample."""

    count: int = DEFAULT_IMAGES
    seed: int = 0
    classes: Sequence[str] = ()
    per_class: bool = False
    file_names: Sequence[str] = ()


def choose(pool: Pool, choice: Choice) -> tuple[list[int], str]:
    """Ids of entries, one for each image and in random order, and the choice in words."""
    chance = random.Random(choice.seed)
    entries, words = _named(pool, choice) if choice.file_names else _sampled(pool, choice, chance)
    chance.shuffle(entries)
    return entries, words


def _named(pool: Pool, choice: Choice) -> tuple[list[int], str]:
    if choice.classes or choice.per_class:
        raise InputError("Name particular images or sample by class, but not both.")
    _check_count(len(choice.file_names))
    named = labelled_entries(pool).filter(file_name__in=choice.file_names).order_by("-index")
    rows = list(named.values_list("file_name", "image", "id"))
    if missing := sorted(set(choice.file_names) - {name for name, _, _ in rows}):
        more = f", nor {len(missing) - 1:,} more of these" if missing[1:] else ""
        raise InputError(f"{pool.title} has no labelled image named {missing[0]!r}{more}.")
    return list({image: entry for _, image, entry in rows}.values()), "chosen by name"


def _sampled(pool: Pool, choice: Choice, chance: random.Random) -> tuple[list[int], str]:
    _check_count(choice.count)
    labelled, among = labelled_entries(pool).order_by("-index"), ""
    if choice.classes:
        ids, names = class_ids(pool.project_id, choice.classes), class_names(pool.project_id)
        labelled = labelled.filter(image__label__category__in=ids)
        among = f" of {', '.join(names[each] for each in dict.fromkeys(ids))}"
    groups: dict[int | None, dict[int, int]] = defaultdict(dict)
    for category, image, entry in labelled.values_list("image__label__category", "image", "id"):
        groups[category if choice.per_class else None][image] = entry
    if not groups:
        raise InputError(
            f"{pool.title} has no labelled image{among}. Label some, or import labels."
        )
    entries = [
        entry
        for group in groups.values()
        for entry in chance.sample(list(group.values()), min(choice.count, len(group)))
    ]
    _check_count(len(entries))
    available = sum(map(len, groups.values()))
    if len(entries) == available:
        return entries, f"all the labelled images{among} at the time"
    each = f", up to {choice.count:,} from each class," if choice.per_class else ""
    drawn = f"drawn at random (seed {choice.seed}){each}"
    return entries, f"{drawn} from the {available:,} labelled images{among} at the time"


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_IMAGES:
        raise InputError(f"A check takes from 1 to {MAX_IMAGES} images, not {count:,}.")
