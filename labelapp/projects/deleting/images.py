"""Frees the images that a deleted pool or a failed upload leaves with no use."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet

from labelapp import files
from labelapp.explore.models import Graph
from labelapp.pools.models import Image, Pack
from labelapp.ranking.models import Embedding, EmbeddingPack

_COMPUTED = (Embedding, Graph)


def delete_unused_images(image_ids: Sequence[int]) -> None:
    _unused(Image.objects.filter(pk__in=image_ids)).only("pk").delete()


@transaction.atomic
def delete_empty_packs(project_id: int) -> None:
    for kind, content in ((Pack, Image), (EmbeddingPack, Embedding)):
        is_filled = Exists(content.objects.filter(pack=OuterRef("pk")))
        empty = kind.objects.filter(~is_filled, project_id=project_id)
        files.delete_on_commit(*empty.values_list("file", flat=True))
        empty.delete()


def _unused(images: QuerySet[Image]) -> QuerySet[Image]:
    """Whatever points to an image keeps it, but for what can be computed from it again."""
    for relation in Image._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and relation.related_model not in _COMPUTED:
            users = relation.field.model._base_manager.filter(
                **{relation.field.name: OuterRef("pk")}
            )
            images = images.filter(~Exists(users))
    return images
