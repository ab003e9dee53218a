from django.db import transaction

from labelapp.base.errors import clean_name
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue

Named = Project | ModelVersion | Pool | Queue


def role_to_rename(kind: type[Named]) -> Role:
    return Role.ADMIN if kind is Project else Role.LEAD


def project_of(row: Named) -> Project:
    return row if isinstance(row, Project) else row.project


@transaction.atomic
def rename(user: User, row: Named, name: str) -> None:
    """A queue that is given no name is called after its model and pool again."""
    noun, former = row._meta.verbose_name, row.name
    if isinstance(row, Queue):
        row.given_name = name.strip() and clean_name(name, "A queue's name")
        row.save(update_fields=["given_name"])
    else:
        row.name = clean_name(name, f"A {noun}'s name")
        row.save(update_fields=["name"])
    record(user, f"Renamed the {noun}", f"{former} → {row.name}", project_of(row))


def editable_name(row: Named) -> str:
    """What the field for its name starts with."""
    if isinstance(row, Queue):
        return row.given_name
    return row.bare_name if isinstance(row, ModelVersion) else row.title
