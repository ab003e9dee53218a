from collections.abc import Iterable
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render

from labelapp.base.errors import Conflict
from labelapp.core.pools.models import Pool
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.duplicates.selectors import Duplicates, accuracies
from labelapp.web.access import fetch
from labelapp.web.requests import SignedInRequest

PAIRS_PER_PAGE = 48


def duplicates_page(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.LEAD)
    others = list(pools_with_images(pool.project).exclude(pk=pk))
    queues = pool.queues.filter(kind=Queue.Kind.RANKED).select_related("model").order_by("-id")
    against = _chosen(request, "against", [pool, *others]) or pool
    queue = _chosen(request, "queue", queues) or next((x for x in queues if x.ranker_id), None)
    context: dict[str, Any] = {"project": pool.project, "pool": pool, "others": others}
    context |= {"against": against, "is_within": against == pool, "queues": queues, "shown": queue}
    try:
        found = Duplicates(pool, against)
    except Conflict as error:
        context["refusal"] = str(error)
    else:
        page = Paginator(range(found.count), PAIRS_PER_PAGE).get_page(request.GET.get("page"))
        context |= {"found": found, "page": page, "pairs": found.pairs(list(page))}
        if found.count and queue and queue.ranker_id:
            context["figures"] = accuracies(queue, found)
    return render(request, "duplicates/duplicates.html", context)


def _chosen(request: SignedInRequest, name: str, rows: Iterable[Any]) -> Any:
    if not (wanted := request.GET.get(name)):
        return None
    if row := next((each for each in rows if str(each.pk) == wanted), None):
        return row
    raise Http404("That pool or queue is not one of this project's, or has no images yet.")
