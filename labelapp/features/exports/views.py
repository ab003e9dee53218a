from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from labelapp.core.labeling.models import Label
from labelapp.core.labeling.selectors import count_by_state
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.exports.snapshot import NO_SIDES, OUTDATED, Scope, Snapshot
from labelapp.web.access import fetch
from labelapp.web.requests import SignedInRequest
from prioritization.exchange.exports import FORMATS

_SCOPE_HINTS = {
    Scope.TRAINING: "Leaves out the held-out fifth, on which your next version will be judged.",
    Scope.LABELS: "Every label of the pool, imported ones and those from other queues too.",
    Scope.BUGS: "Labels that differ from this model's prediction.",
    Scope.RANKING: "Every image, labelled or not, with the likeliest bugs first.",
}


def queue_export(request: SignedInRequest, pk: int) -> HttpResponse:
    queue = fetch(request.user, Queue, pk, Role.LEAD)
    return _page(request, queue, queue=queue, action=reverse("api:export_queue", args=[pk]))


def pool_export(request: SignedInRequest, pk: int) -> HttpResponse:
    pool = fetch(request.user, Pool, pk, Role.LEAD)
    return _page(request, pool, action=reverse("api:export_pool", args=[pk]))


def _page(request: SignedInRequest, source: Pool | Queue, **context: object) -> HttpResponse:
    snapshot = Snapshot.of(source)
    counts, states = snapshot.counts(), count_by_state(snapshot.pool)
    context |= {
        "project": source.project,
        "pool": snapshot.pool,
        "title": source.title,
        "scopes": [(scope, count, _SCOPE_HINTS[scope]) for scope, count in counts.items()],
        "first_scope": next((scope for scope, count in counts.items() if count), None),
        "formats": FORMATS.values(),
        "notices": [OUTDATED] * snapshot.is_outdated + [NO_SIDES] * (not snapshot.has_sides),
        "unscored": 0 if snapshot.is_outdated else snapshot.unscored,
        "disputed": states.get(Label.State.DISPUTED, 0),
        "cannot_tell": states.get(Label.State.CANNOT_TELL, 0),
    }
    return render(request, "exports/export.html", context)
