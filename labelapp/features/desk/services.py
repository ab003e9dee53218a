from collections.abc import Mapping

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.desk.models import Keymap, Note
from labelapp.core.labeling.models import DeletedQueue
from labelapp.core.labeling.succession import image_of_own_item
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

MAX_NOTE_LENGTH = 2000
MAX_CHOSEN_KEYS = 2000


@transaction.atomic
def add_note(
    user: User, queue: Queue | DeletedQueue, item_id: int, text: str, key: str = ""
) -> Note:
    if not text.strip():
        raise InputError("The note is empty. Write something first.")
    lock_project(queue.project_id)
    fields = {"image_id": image_of_own_item(user, queue, item_id), "user": user, "key": key}
    if key and (first := Note.objects.filter(**fields).first()):
        return first
    return Note.objects.create(text=text.strip(), **fields)


@transaction.atomic
def choose_keys(user: User, changes: Mapping[str, str | None]) -> dict[str, str]:
    """Only the named actions change, so that two tabs do not undo each other's choices."""
    keymap, _ = Keymap.objects.select_for_update().get_or_create(user=user)
    keymap.keys = {action: code for action, code in (keymap.keys | dict(changes)).items() if code}
    if len(keymap.keys) > MAX_CHOSEN_KEYS:
        raise InputError(f"You can choose {MAX_CHOSEN_KEYS:,} keys at most. Reset some first.")
    keymap.save()
    return keymap.keys
