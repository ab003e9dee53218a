"""What a new version takes from its parent's spec."""

from typing import Any

from labelapp.core.classifiers.models import Revision
from labelapp.core.classifiers.outputs import are_unnamed
from labelapp.core.classifiers.selectors import with_present_classes
from labelapp.core.projects.classes import class_names

# Each group makes sense only whole: a model that states one of its keys inherits none.
_GROUPS = (("scale", "mean", "std"), ("resize", "crop"))
_GRAPH_KEYS = ("architecture", "layout", "output", "layers", "layer_count", "output_layers")


def specs_to_try(parent: Revision, own: dict[str, Any]) -> list[dict[str, Any]]:
    """The parent's stated keys, then ever fewer. `own` has those that the new model states."""
    known, offered = class_names(parent.model.project_id), parent.given
    # Also classes that the parent's file named: without them, outputs take the project's order.
    if "classes" in offered or parent.class_ids != list(known):
        offered = with_present_classes(parent, offered)
    taken = {*own, *(key for group in _GROUPS if own.keys() & set(group) for key in group)}
    if parent.is_multi_label:  # Only the parent was accepted as one.
        taken.add("single_label")
    if "classes" in own and are_unnamed(own["classes"], known.values()):
        taken.remove("classes")
    specs: list[dict[str, Any]] = []
    for dropped in ((), _GRAPH_KEYS, ("classes",), (*_GRAPH_KEYS, "classes")):
        spec = {key: x for key, x in offered.items() if key not in {*taken, *dropped}}
        if spec and spec not in specs:
            specs.append(spec)
    return specs
