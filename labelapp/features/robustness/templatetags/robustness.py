import math
from collections.abc import Mapping
from typing import Any

from django import template
from django.template import RequestContext

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Role
from labelapp.features.robustness import services
from labelapp.features.robustness.figures import Level
from labelapp.features.robustness.findings import ImageRobustness

register = template.Library()


@register.simple_tag(takes_context=True)
def robustness_of(context: RequestContext, model: ModelVersion) -> dict[str, Any] | None:
    """For leads only: a check shows predictions."""
    user: Any = context.request.user
    if (role_of(user, model.project_id) or 0) < Role.LEAD or model.revision is None:
        return None
    inherited = services.checks_to_reverify(model)
    return {
        "checks": services.checks_of(model),
        "inherited": inherited,
        "inherited_seconds": sum(each.worst_case_seconds for each in inherited),
    }


@register.filter
def levels(epsilon: float | None) -> str:
    return "\N{EN DASH}" if epsilon is None else f"{epsilon:g}"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


@register.filter
def certified(level: Level) -> str:
    """A range is rounded outwards."""
    if not level.undecided:
        return f"{level.low:.1%}"
    low, high = math.floor(round(1000 * level.low, 6)), math.ceil(round(1000 * level.high, 6))
    return f"{low / 10:.1f}% to {high / 10:.1f}%"


@register.filter
def status_at(robustness: ImageRobustness, epsilon: float) -> str:
    return "Misclassified" if robustness.is_misclassified else robustness.at(epsilon).capitalize()


@register.filter
def magnification(distance: float) -> str:
    """How much the picture of the difference stretches it."""
    factor = 127.5 / (distance or 1)
    return f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"


@register.filter
def lookup(mapping: Mapping[Any, Any], key: object) -> Any:
    return mapping.get(key)
