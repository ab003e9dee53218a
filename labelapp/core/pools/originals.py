"""Reads images that stay in place. Each read is checked against the image's digest."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, Q, Subquery
from django.db.models.lookups import IsNull

from labelapp.base.places.protocol import NoFile, Place, Unreachable
from labelapp.base.places.roots import place_at
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Original, Pool
from prioritization.images.depth import Range
from prioritization.images.image_files import PageOfFile, pages_again

_BATCH = 900


class _Wanted(NamedTuple):
    image_id: int
    key: int
    state: str
    page: PageOfFile


def is_available(prefix: str = "") -> Q:
    """A filter for images that can be read, as far as is known. `prefix` is such as "image__"."""
    present = Original.objects.filter(image=OuterRef(f"{prefix}pk"), state=Original.State.PRESENT)
    # A look-up for each row. PostgreSQL would turn EXISTS into a join that reads every original.
    has_file = IsNull(Subquery(present.values("pk")[:1]), False)
    return Q(**{f"{prefix}pack__isnull": False}) | Q(has_file)


def unavailable_entries(pool: Pool) -> set[int]:
    """Their indices. It starts from the lost files, and so is quick in a pool that has none."""
    lost = Original.objects.filter(source__project=pool.project_id, state__in=Original.LOST)
    entries = entries_by_image(pool).filter(image__in=lost.values("image"))
    return set(entries.exclude(is_available("image__")).values_list("index", flat=True))


def read_originals(image_ids: Collection[int]) -> dict[int, bytes]:
    """By id, without those whose every file has changed or gone, which it reports.

    It raises `Unreachable` if that cannot be told.
    """
    found: dict[int, bytes] = {}
    unreachable: dict[int, Unreachable] = {}
    for (source_id, location), by_path in _files_of(list(image_ids)).items():
        try:
            _read_source(source_id, location, by_path, found)
        except Unreachable as error:  # Another source may have the same images.
            present = (x for each in by_path.values() for x in each if x.state == "present")
            unreachable |= {each.image_id: error for each in present}
    for image_id in unreachable.keys() - found.keys():
        raise unreachable[image_id]
    return found


def _files_of(ids: list[int]) -> dict[tuple[int, str], dict[str, list[_Wanted]]]:
    """Also those that were lost, since they may be back."""
    files: dict[tuple[int, str], dict[str, list[_Wanted]]] = defaultdict(lambda: defaultdict(list))
    of_file = ("source", "source__location", "path", "image", "key", "state")
    for start in range(0, len(ids), _BATCH):
        rows = Original.objects.filter(image__in=ids[start : start + _BATCH]).order_by("id")
        for source, location, path, image, key, state, page, digest, stored in rows.values_list(
            *of_file, "page", "image__digest", "image__ranges"
        ):
            ranges = {kind: Range(*ends) for kind, ends in (stored or {}).items()}
            wanted = _Wanted(image, key, state, PageOfFile(page, digest, ranges))
            files[source, location][path].append(wanted)
    return files


def _read_source(
    source_id: int, location: str, by_path: dict[str, list[_Wanted]], found: dict[int, bytes]
) -> None:
    place, lost = place_at(location), {}

    def read(path: str) -> None:
        if wanted := [each for each in by_path[path] if each.image_id not in found]:
            lost.update(_read_file(place, path, wanted, found))

    with ThreadPoolExecutor(place.readers) as threads:
        list((threads.map if place.readers > 1 else map)(read, by_path))
    if lost:
        place.check()  # or it is not the files that have gone
        _report(source_id, lost)


def _read_file(
    place: Place, path: str, wanted: list[_Wanted], found: dict[int, bytes]
) -> dict[int, Original.State]:
    """Adds to `found`. Returns the state of what has newly been lost, by its key."""
    limits = settings.POOL_LIMITS
    try:
        file, _ = place.read(path, limits.max_file_bytes)
    except NoFile:
        return {x.key: Original.State.MISSING for x in wanted if x.state == "present"}
    lost = {}
    for each, data in zip(wanted, pages_again(file, [x.page for x in wanted], limits), strict=True):
        if data is not None:
            found[each.image_id] = data
        elif each.state == "present":
            lost[each.key] = Original.State.CHANGED
    return lost


def _report(source_id: int, lost: dict[int, Original.State]) -> None:
    """By key, which spares a row that a sync has renewed meanwhile."""
    for state in set(lost.values()):
        keys = [key for key in lost if lost[key] == state]
        for start in range(0, len(keys), _BATCH):
            lose(source_id, keys[start : start + _BATCH], state)


@transaction.atomic
def lose(source_id: int, keys: Collection[int], state: Original.State) -> None:
    """Every page of these files. The next sync reads whatever lies at their paths."""
    rows = Original.objects.filter(source=source_id, key__in=keys)
    rows.filter(state=Original.State.PRESENT).update(state=state)
    rows.filter(state=Original.State.SKIPPED).delete()
