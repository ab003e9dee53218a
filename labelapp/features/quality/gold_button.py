"""The button that makes a labelled image gold, on any page of a queue, and what it does."""

from typing import Any

from django import template
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from labelapp.core.labeling.models import Label
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.quality.chosen_gold import set_gold
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.pages import refusal_shown
from labelapp.web.requests import SignedInRequest
from prioritization.classnames import whole_number
from prioritization.errors import InputError

register = template.Library()


@register.inclusion_tag("quality/gold_button.html", takes_context=True)
def gold_button(context: template.Context, queue: Queue, entry: Entry) -> dict[str, Any]:
    """A form of its own. An image without a label gets none."""
    chosen = queue.gold_images.filter(image=entry.image_id, is_chosen=True)
    # The same image may have been chosen under another name.
    chosen_index = chosen.values_list("entry__index", flat=True).first()
    return {
        "queue": queue,
        "index": entry.index if chosen_index is None else chosen_index,
        "is_gold": chosen_index is not None,
        "is_labelled": Label.objects.filter(image=entry.image_id, state__in=Label.SETTLED).exists(),
        "back": context["request"].get_full_path(),
    }


@require_POST
@logged_as("Changed a queue's gold images")
def change_gold(request: SignedInRequest, pk: int) -> HttpResponse:
    """Each `entry` is an index in the pool. With `remove`, they stop being chosen."""
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    indices = {whole_number(each) for each in request.POST.getlist("entry")}
    entries = pool_entries(queue.pool).filter(
        index__in=[each for each in indices if each is not None]
    )
    names, is_gold = list(entries.values_list("file_name", flat=True)), "remove" not in request.POST
    with refusal_shown(request):
        if not names or len(names) < len(indices):
            raise InputError("Choose one or more images of this queue's pool.")
        set_gold(request.user, queue, names, is_gold=is_gold)
        messages.success(request, _what_was_done(queue, len(names), is_gold))
    back = request.POST.get("back", "")
    is_ours = url_has_allowed_host_and_scheme(back, allowed_hosts=None) and back.startswith("/")
    return redirect(back if is_ours else reverse("queue-settings", args=[pk]))


def _what_was_done(queue: Queue, count: int, is_gold: bool) -> str:
    images = f"{count:,} image{pluralize(count, ' is,s are')}"
    if not is_gold:
        return f"{images} no longer chosen as gold."
    if settings_of(queue).gold_share:
        return f"{images} now gold, to test the people who label."
    return f"{images} now gold. To mix gold in, give it a share in the queue's settings."
