from django.db import transaction

from labelapp.base.errors import Conflict, clean_name
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.cases.models import Theme
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.access import project_of
from labelapp.core.projects.models import Project, Role
from labelapp.core.ranking.models import Queue

Named = Project | ModelVersion | Pool | Queue | Theme


def role_to_rename(kind: type[Named]) -> Role:
    return Role.ADMIN if kind is Project else Role.LEAD


@transaction.atomic
def rename(user: User, row: Named, name: str) -> None:
    """A queue or a theme that is given no name gets its made name again."""
    noun, former = row._meta.verbose_name, row.name
    if isinstance(row, Queue):
        row.given_name = name.strip() and clean_name(name, "A queue's name")
        row.save(update_fields=["given_name"])
    elif isinstance(row, Theme):
        row.given_name = name.strip() and clean_name(name, "A theme's name")
        lock_project(row.project_id)
        if not Theme.objects.filter(pk=row.pk).update(given_name=row.given_name, is_kept=True):
            raise Conflict("That theme is gone: newer labels have grouped its bugs anew.")
    else:
        row.name = clean_name(name, f"A {noun}'s name")
        row.save(update_fields=["name"])
    record(user, f"Renamed the {noun}", f"{former} → {row.name}", project_of(row))


def editable_name(row: Named) -> str:
    """What the field for its name starts with."""
    if isinstance(row, Queue | Theme):
        return row.given_name
    return row.bare_name if isinstance(row, ModelVersion) else row.title
