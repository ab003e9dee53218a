"""Frees the images that a deleted pool or a failed upload leaves with no use."""

from collections.abc import Sequence

from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet

from labelapp.core.pools import rendition_cache, side_index
from labelapp.core.pools.models import ComputedFromImage, Image


def delete_unused_images(image_ids: Sequence[int]) -> None:
    unused = list(_unused(Image.objects.filter(pk__in=image_ids)).values_list("pk", flat=True))
    side_index.forget_images(unused)
    Image.objects.filter(pk__in=unused).only("pk").delete()
    rendition_cache.erase_on_commit(unused)


def _unused(images: QuerySet[Image]) -> QuerySet[Image]:
    """Whatever points to an image keeps it, but for what can be computed from it again."""
    for relation in Image._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and not issubclass(
            relation.field.model, ComputedFromImage
        ):
            users = relation.field.model._base_manager.filter(
                **{relation.field.name: OuterRef("pk")}
            )
            images = images.filter(~Exists(users))
    return images
