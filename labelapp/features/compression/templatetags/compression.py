from typing import Any

from django import template
from django.template import RequestContext

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Role
from labelapp.features.compression.forms import RecipeForm
from labelapp.features.compression.selectors import derivation_of, figures_of

register = template.Library()


@register.simple_tag(takes_context=True)
def compression_of(context: RequestContext, model: ModelVersion) -> dict[str, Any]:
    request: Any = context.request
    derivation = derivation_of(model)
    return {
        "derivation": derivation,
        "figures": derivation and figures_of(derivation),
        "pools": pools_with_images(model.project),
        "form": RecipeForm(auto_id="recipe-%s"),
        "may_download": (role_of(request.user, model.project_id) or 0) >= Role.LEAD,
    }


@register.filter
def fine_percent(share: float) -> str:
    """Pruning may take a tenth of a percent."""
    return f"{share:.2%}"
