from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from labelapp.core.projects.access import projects_of, require_site_admin
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Project, Role
from labelapp.features.projects.services import create_project, set_archived
from labelapp.web.access import fetch
from labelapp.web.authentication import checked_by, needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import LongList
from labelapp.workflows.renaming import rename

router = Router(tags=["Projects"])


class NewProject(Schema):
    name: str
    classes: LongList[str] = Field(default_factory=list)


class ProjectChange(Schema):
    name: str


class ProjectOut(NewProject):
    id: int
    classes: list[str]
    archived_at: datetime | None

    @staticmethod
    def resolve_classes(project: Project) -> list[str]:
        return list(class_names(project.pk).values())


@router.post("/projects", response=ProjectOut, auth=checked_by(require_site_admin))
def add_project(request: SignedInRequest, body: NewProject) -> Project:
    """Site admins only. With no `classes`, the first model that names its own gives them."""
    return create_project(request.user, body.name, body.classes)


@router.get("/projects", response=list[ProjectOut])
def list_projects(request: SignedInRequest, archived: bool = False) -> Any:
    """Your projects in use or, with `archived`, the archived ones."""
    return projects_of(request.user).filter(archived_at__isnull=not archived)


@router.get("/projects/{int:project_id}", response=ProjectOut)
def get_project(request: SignedInRequest, project_id: int) -> Project:
    return fetch(request.user, Project, project_id)


@router.patch("/projects/{int:project_id}", response=ProjectOut, auth=needs(Project, Role.ADMIN))
def edit_project(request: SignedInRequest, project_id: int, body: ProjectChange) -> Project:
    """Admins only."""
    project = fetch(request.user, Project, project_id, Role.ADMIN)
    rename(request.user, project, body.name)
    return project


@router.post("/projects/{int:project_id}/archive", response=ProjectOut)
def archive_project(request: SignedInRequest, project_id: int) -> Project:
    """Admins only. Hides the project; every change to its content then gets 423. Exports go on."""
    project = fetch(request.user, Project, project_id, Role.ADMIN, if_archived=True)
    set_archived(request.user, project, True)
    return project


@router.post("/projects/{int:project_id}/restore", response=ProjectOut)
def restore_project(request: SignedInRequest, project_id: int) -> Project:
    """Admins only. Undoes `archive`."""
    project = fetch(request.user, Project, project_id, Role.ADMIN, if_archived=True)
    set_archived(request.user, project, False)
    return project
