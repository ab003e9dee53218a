from collections import defaultdict

from django.db.models import QuerySet
from ninja import Router, Schema
from pydantic import BaseModel

from labelapp.core.labeling.unused_classes import delete_class
from labelapp.core.projects.models import Category, FormerName, Project, Role
from labelapp.features.projects import classes
from labelapp.web.access import fetch
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import ShortList, WholeNumber

router = Router(tags=["Classes"])


class NewClass(Schema):
    name: str


class ClassChange(Schema):
    name: str | None = None
    description: str | None = None
    examples: ShortList[WholeNumber] | None = None


class ClassOut(BaseModel):  # without ninja's resolvers, which are slow for thousands
    name: str
    id: int
    position: int
    description: str
    examples: list[int]
    former_names: list[str]


def _described(categories: QuerySet[Category]) -> list[ClassOut]:
    """Prefetching would take seconds for 21,000 classes, few of which have either."""
    examples, former_names = defaultdict(list), defaultdict(list)
    chosen = Category.examples.through.objects.filter(category__in=categories).order_by("image")
    for pk, image in chosen.values_list("category", "image"):
        examples[pk].append(image)
    former = FormerName.objects.filter(category__in=categories).order_by("id")
    for pk, name in former.values_list("category", "name"):
        former_names[pk].append(name)
    return [
        ClassOut(**row, examples=examples[row["id"]], former_names=former_names[row["id"]])
        for row in categories.values("id", "name", "position", "description")
    ]


@router.get("/projects/{int:project_id}/classes", response=list[ClassOut])
def list_classes(request: SignedInRequest, project_id: int) -> list[ClassOut]:
    """In the project's order. `examples` holds image ids."""
    project = fetch(request.user, Project, project_id)
    return _described(project.categories.all())


@router.post(
    "/projects/{int:project_id}/classes", response=ClassOut, auth=needs(Project, Role.ADMIN)
)
def add_class(request: SignedInRequest, project_id: int, body: NewClass) -> ClassOut:
    """Admins only. It comes last; models that are here already keep their own classes."""
    project = fetch(request.user, Project, project_id, Role.ADMIN)
    category = classes.add_class(request.user, project, body.name)
    return _described(Category.objects.filter(pk=category.pk))[0]


@router.patch("/classes/{int:class_id}", response=ClassOut, auth=needs(Category, Role.LEAD))
def edit_class(request: SignedInRequest, class_id: int, body: ClassChange) -> ClassOut:
    """Leads set `description` and `examples`: up to six images that are labelled with the class.

    Admins also set `name`. Answers may go on using the former one.
    """
    category = fetch(request.user, Category, class_id, Role.LEAD)
    classes.edit_class(request.user, category, **body.model_dump())
    return _described(Category.objects.filter(pk=category.pk))[0]


@router.delete("/classes/{int:class_id}", response={204: None})
def remove_class(request: SignedInRequest, class_id: int) -> None:
    """Admins only. 409 if a model, an answer, a suite or an offer names the class.

    An answer that names it later, as one that was unsent may, brings it back.
    """
    delete_class(request.user, fetch(request.user, Category, class_id, Role.ADMIN))
