"""The audit log's words for a route, by the route's name. A new route is logged under that name."""

import functools
from importlib import import_module

from django.conf import settings
from django.db.models import Model
from django.urls import ResolverMatch

from labelapp.base.visits import Visit
from labelapp.core.projects.models import Project

_UNLOGGED = {
    # Too many to log, and on record already: answers are append-only and name who gave them.
    *("claim", "answer", "answer_many", "undo"),
    # An upload is logged when a project takes it.
    *("add_upload", "add_chunk", "discard_upload"),
    "choose_keys",
}
_ROUTES_OF = {
    "Uploaded a model": ("add_model", "new-model"),
    "Corrected a model's spec": ("correct_spec", "model-spec", "model-layers", "model-apply"),
    "Checked a model's preprocessing": ("start_check", "new-model-check", "model-check"),
    "Made a smaller version": ("derive_model", "new-derived-model"),
    "Measured a version's agreement": ("measure_agreement", "new-agreement"),
    "Downloaded a model": ("download_model",),
    "Compared two versions": ("add_comparison", "new-comparison"),
    "Opened a disagreement queue": ("open-disagreements",),
    "Tried a queue with another model": ("add_version_queue", "queue-versions"),
    "Switched annotators to another queue": ("switch_queue", "switch-queue"),
    "Uploaded a pool": ("add_pool", "new-pool"),
    "Added images": ("add_pool_images", "new-images"),
    "Imported labels": ("add_labels", "new-labels"),
    "Decided on an upload's labels": ("accept_offer", "decline_offer", "decide-offer"),
    "Made a stress pool": ("add_stress_pool", "new-stress-pool"),
    "Started a queue": ("add_queue", "new-queue"),
    "Changed a queue's settings": ("change_settings", "queue-settings"),
    "Asked for a retrain": ("retrain",),
    "Reviewed an image": ("review_image", "review", "image-label"),
    "Left a note": ("add_note",),
    "Triaged bugs": ("triage_bugs", "gallery", "image"),
    "Asked for the map and groups": ("group_bugs", "survey"),
    "Asked for an activation graph": ("image-graph",),
    "Drew a sign-off sample": ("draw_sign_off", "sign-off"),
    "Cancelled a sign-off sample": ("cancel_sign_off", "cancel-sign-off"),
    "Started a replay": ("start_replay", "replay"),
    "Exported": ("export", "export_queue", "export_pool", "queue-export", "pool-export"),
    "Exported a robustness check": ("export_robustness_check",),
    "Downloaded the report": ("report",),
}
_ACTIONS = {route: action for action, routes in _ROUTES_OF.items() for route in routes}


def action_of(route: ResolverMatch, method: str | None) -> str | None:
    name = route.url_name or route.route
    if route.namespace == "api":
        name = _operations_sharing_a_path().get((name, method), name)
    if name in _UNLOGGED:
        return None
    plain = name.replace("_", " ").replace("-", " ").capitalize()
    return _ACTIONS.get(name, f"{plain} ({method})")[:100]


@functools.cache
def _operations_sharing_a_path() -> dict[tuple[str, str | None], str]:
    """By first name and method: whatever the method, a path resolves to its first operation."""
    return {
        (path.operations[0].view_func.__name__, method): operation.view_func.__name__
        for _, router in import_module(settings.ROOT_URLCONF).api._routers
        for path in router.path_operations.values()
        for operation in path.operations[1:]
        for method in operation.methods
    }


def target_of(visit: Visit) -> str:
    """What a request makes has no row to fetch, but its job's title names it."""
    rows = [_describe(row) for row in visit.rows[:4] if not isinstance(row, Project)]
    return ", ".join(rows or [f"job “{title}”" for title in visit.jobs_started[:1]])


def _describe(row: Model) -> str:
    name = getattr(row, "name", None) or getattr(row, "title", None) or row.pk or ""
    return f"{row._meta.verbose_name} {name}".strip()
