"""Frees the bytes of deleted images in packs that other images keep."""

from itertools import accumulate

from django.db import transaction
from django.db.models import Sum

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.pools.models import Image, Pack
from labelapp.workflows.deleting.models import Deletion


def loose_packs(stored: dict[str, files.Stored]) -> list[Pack]:
    if Deletion.objects.exists():  # More of their images are about to go.
        return []
    packs = Pack.objects.annotate(used=Sum("images__length")).filter(used__gt=0).order_by("id")
    return [
        pack
        for pack in packs
        if (file := stored.get(pack.file))
        and files.is_whole(file.name, file.size)
        and pack.used < file.size
    ]


def repack(pack: Pack) -> None:
    """The old pack stays until the next clean-up, for readers that have looked up its name."""
    rows = pack.images.order_by("offset").values_list("id", "offset", "length")
    if not (kept := list(rows)):
        return
    content = b"".join(files.read_parts(pack.file, [row[1:] for row in kept]))
    offsets = accumulate((length for *_, length in kept), initial=0)
    moved = [Image(pk=row[0], offset=offset) for row, offset in zip(kept, offsets, strict=False)]
    with files.deleted_on_error() as written:
        written.append(files.save(f"packs/{pack.project_id}", content))
        with transaction.atomic():
            lock_project(pack.project_id)
            if list(rows.all()) != kept:
                files.delete_on_commit(*written)
                return
            pack.images.update(pack=Pack.objects.create(project=pack.project, file=written[0]))
            Image.objects.bulk_update(moved, ["offset"])
