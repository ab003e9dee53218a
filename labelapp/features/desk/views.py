from dataclasses import asdict

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie

from labelapp.core.desk.selectors import classes_and_keys
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.labeling.succession import deleted_predecessors, with_predecessors
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Role
from labelapp.features.desk.selectors import fetch_or_successor, progress_of
from labelapp.features.desk.services import MAX_NOTE_LENGTH
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.queues.notices import STILL_CHECKING, desk_notices


@never_cache
@ensure_csrf_cookie
def desk(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch_or_successor(request.user, pk)
    options = settings_of(queue)
    if (serving := options.successor_id or queue.pk) != pk:
        return redirect("desk", serving)
    notices = desk_notices(queue)
    context = {
        "project": queue.project,
        "queue": queue,
        "instructions": options.instructions,
        "notices": notices,
        "is_checking": any(STILL_CHECKING in each for each in notices),
        "is_lead": (role_of(request.user, queue.project_id) or 0) >= Role.LEAD,
        "max_note_length": MAX_NOTE_LENGTH,
        "desk": {
            "queue": queue.pk,
            "queues": deleted_predecessors(queue.pk) + with_predecessors(queue.pk),
            "tellsBugs": not queue.is_comparison,
            **classes_and_keys(request.user, queue.project_id),
            "progress": asdict(progress_of(queue)),
            "leaseSeconds": settings.LEASE.total_seconds(),
        },
    }
    return render(request, "desk/desk.html", context)
