"""The classes and keys with which a person answers, at the desk and in Review."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import F

from labelapp.core.accounts.models import User
from labelapp.core.desk.models import Keymap
from labelapp.core.projects.models import Category


@dataclass(frozen=True)
class DescribedClass:
    id: int
    name: str
    description: str
    examples: list[str]
    example_thumbnails: list[str]


def described_classes(project_id: int) -> list[DescribedClass]:
    """An example whose label has since been corrected or disputed would teach the wrong class."""
    chosen = Category.examples.through.objects.filter(
        category__project_id=project_id, image__label__category=F("category")
    )
    examples = defaultdict(list)
    for each in chosen.select_related("image").order_by("image_id"):
        examples[each.category_id].append(each.image)
    return [
        DescribedClass(
            each.pk,
            each.name,
            each.description,
            [image.url for image in examples[each.pk]],
            [image.thumbnail_url for image in examples[each.pk]],
        )
        for each in Category.objects.filter(project_id=project_id)
    ]


def classes_and_keys(user: User, project_id: int) -> dict[str, Any]:
    """As the page's scripts take them."""
    keymap = Keymap.objects.filter(user=user).first()
    classes = [asdict(each) for each in described_classes(project_id)]
    return {"classes": classes, "keys": keymap.keys if keymap else {}}
