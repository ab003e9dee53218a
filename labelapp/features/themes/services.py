"""What a lead does to a theme."""

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.cases.models import Theme
from labelapp.core.cases.themes import theme_map
from labelapp.core.labeling.focus import narrow
from labelapp.core.ranking import arrays
from prioritization.errors import InputError


@transaction.atomic
def merge(user: User, theme: Theme, into_id: int) -> Theme:
    """Both go on being followed, under the second one's name, so that they can be parted again."""
    lock_project(theme.project_id)
    wholes = Theme.objects.filter(queue=theme.queue_id, merged_into=None)
    found = wholes.in_bulk([theme.pk, into_id])
    if into_id == theme.pk:
        raise InputError("Choose another theme to merge this one into.")
    if len(found) < 2:
        raise Conflict("One of these themes is merged already, or is no longer in this queue.")
    theme.parts.update(merged_into=into_id)
    wholes.filter(pk=into_id).update(is_kept=True)
    wholes.filter(pk=theme.pk).update(is_kept=True, merged_into=into_id)
    record(user, "Merged a theme", f"{theme.title} → {found[into_id].title}", theme.project)
    return found[into_id]


@transaction.atomic
def separate(user: User, theme: Theme) -> None:
    lock_project(theme.project_id)
    if not theme.parts.update(merged_into=None):
        raise Conflict("No other theme is merged into this one.")
    record(user, "Separated a merged theme", theme.title, theme.project)


def label_more(theme: Theme) -> None:
    """Narrows its queue to the images that resemble it, and keeps it while their labels come."""
    queue = theme.queue
    assert queue.ranker
    ids = theme_map(queue).theme_ids(arrays.scored(queue.ranker))
    narrow(queue, ids == (theme.merged_into_id or theme.pk), f"the theme “{theme.title[:150]}”")
    with transaction.atomic():
        lock_project(theme.project_id)
        Theme.objects.filter(pk=theme.pk).update(is_kept=True)
