"""Stores a batch of a source's files. The caller has locked the project."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from labelapp.core.labeling.head import start_again
from labelapp.core.pools.models import Original, Source
from labelapp.core.pools.packing import insert_rows
from labelapp.workflows.importing.source_images import Page
from prioritization.images.entries import PoolImage, Rejected

_COLUMNS = ("source_id", "path", "key", "page", "state", "image_id", "name", "reason")


def store_originals(
    source: Source, pages: Sequence[Page], ids: Mapping[str, int]
) -> list[tuple[str, int]]:
    """Returns the name and the image of each entry to add. `ids` are the images', by digest."""
    images = [(x, x.result) for x in pages if isinstance(x.result, PoolImage)]
    returned = _find_again(source, [(page, ids[image.digest]) for page, image in images])
    new = [(page, image) for page, image in images if (page.path, page.index) not in returned]
    names = _free_names(source, [image.file_name for _, image in new])
    entries = [(name, ids[image.digest]) for name, (_, image) in zip(names, new, strict=True)]
    rows: list[tuple[object, ...]] = [
        (source.pk, page.path, page.key, page.index, Original.State.PRESENT.value, image, name, "")
        for (page, _), (name, image) in zip(new, entries, strict=True)
    ]
    rows += [
        (source.pk, x.path, x.key, x.index, Original.State.SKIPPED.value, None, "", x.result.reason)
        for x in pages
        if isinstance(x.result, Rejected)
    ]
    insert_rows(Original, _COLUMNS, rows)
    return entries


def _find_again(source: Source, pages: Sequence[tuple[Page, int]]) -> set[tuple[str, int]]:
    """A file that is back, or was only touched or moved, keeps its entry. Gives paths and pages."""
    # By image alone, so that the database does not read all of the source's rows.
    rows = Original.objects.filter(image__in={image for _, image in pages}, state__in=Original.LOST)
    lost = list(rows.order_by("id"))
    if not lost:
        return set()
    start_again({each.image_id for each in lost if each.image_id})  # Queues have gone past them.
    own = [each for each in lost if each.source_id == source.pk]
    in_place = {(each.image_id, each.path): each for each in own}
    matches = [(page, image, in_place.pop((image, page.path), None)) for page, image in pages]
    missing = defaultdict(list)
    for each in in_place.values():
        if each.state == Original.State.MISSING:
            missing[each.image_id].append(each)
    found = set()
    for page, image, row in matches:
        if row := row or (missing[image].pop(0) if missing[image] else None):
            Original.objects.filter(pk=row.pk).update(
                path=page.path, key=page.key, state=Original.State.PRESENT
            )
            found.add((page.path, page.index))
    return found


def _free_names(source: Source, names: Sequence[str]) -> Iterator[str]:
    """A name goes on meaning one image, so new content under an old name is a.jpg's a~2.jpg."""
    taken = set(source.originals.filter(name__in=names).values_list("name", flat=True))
    for name in names:
        free = name
        if name in taken:
            stem, ending = posixpath.splitext(name)
            others = (f"{stem}~{number}{ending}" for number in count(2))
            free = next(
                each
                for each in others
                if each not in taken and not source.originals.filter(name=each).exists()
            )
        taken.add(free)
        yield free
