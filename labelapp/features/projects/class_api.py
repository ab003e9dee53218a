from typing import Any

from ninja import Router, Schema

from labelapp.core.projects.models import Category, Project, Role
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


class ClassOut(NewClass):
    id: int
    position: int
    description: str
    examples: list[int]
    former_names: list[str]

    @staticmethod
    def resolve_examples(category: Category) -> list[int]:
        return [image.pk for image in category.examples.all()]

    @staticmethod
    def resolve_former_names(category: Category) -> list[str]:
        return [former.name for former in category.former_names.all()]


@router.get("/projects/{int:project_id}/classes", response=list[ClassOut])
def list_classes(request: SignedInRequest, project_id: int) -> Any:
    """In the project's order. `examples` holds image ids."""
    project = fetch(request.user, Project, project_id)
    return project.categories.prefetch_related("examples", "former_names")


@router.post(
    "/projects/{int:project_id}/classes", response=ClassOut, auth=needs(Project, Role.ADMIN)
)
def add_class(request: SignedInRequest, project_id: int, body: NewClass) -> Category:
    """Admins only. It comes last; models that are here already keep their own classes."""
    project = fetch(request.user, Project, project_id, Role.ADMIN)
    return classes.add_class(request.user, project, body.name)


@router.patch("/classes/{int:class_id}", response=ClassOut, auth=needs(Category, Role.LEAD))
def edit_class(request: SignedInRequest, class_id: int, body: ClassChange) -> Category:
    """Leads set `description` and `examples`: up to six images that are labelled with the class.

    Admins also set `name`. Answers may go on using the former one.
    """
    category = fetch(request.user, Category, class_id, Role.LEAD)
    classes.edit_class(request.user, category, **body.model_dump())
    return category
