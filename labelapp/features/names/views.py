from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.base.transactions import repeatable
from labelapp.core.projects.access import project_of
from labelapp.web.access import fetch
from labelapp.web.conflicts import Edit, edits_to_save
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.renaming import Named, editable_name, rename, role_to_rename


@require_POST
def rename_in_place(request: SignedInRequest, pk: int, kind: type[Named]) -> HttpResponse:
    row: Named = fetch(request.user, kind, pk, role_to_rename(kind))
    back = request.POST.get("back", "")
    if not url_has_allowed_host_and_scheme(back, allowed_hosts=None):
        back = reverse("project", args=[project_of(row).pk])
    with refusal_shown(request):
        _save(request, row, back)
    return redirect(back)


@repeatable
def _save(request: SignedInRequest, row: Named, back: str) -> None:
    lock_project(project_of(row).pk)
    row.refresh_from_db()
    edit = Edit("name", "Name", editable_name(row), request.POST.get("name", "").strip())
    if edit.mine != edit.now and edits_to_save(request, [edit], back=back):
        rename(request.user, row, edit.mine)
    else:
        nothing_to_record()
