"""The mapping step for a model whose class names are not the project's."""

from collections.abc import Mapping, Sequence

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.outputs import classes_of_outputs
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.services import resume
from labelapp.core.projects.classes import class_ids, class_names
from prioritization.errors import InputError
from prioritization.exchange.class_proposals import ClassProposer


def propose_classes(project_id: int, names: Sequence[str]) -> list[tuple[str, int | None]]:
    known = class_names(project_id)
    ids, found = list(known), ClassProposer(list(known.values())).classes_for_outputs(names)
    return [(name, None if at is None else ids[at]) for name, at in zip(names, found, strict=True)]


def proposed_mapping(model: ModelVersion) -> dict[str, str | None] | None:
    """Each output's name with its class, in the model's order. None unless it waits for a lead."""
    if not model.proposed_classes or model.job.state != Job.State.FAILED or not model.file:
        return None
    known = class_names(model.project_id)
    return {name: known.get(class_id) for name, class_id in model.proposed_classes}


@repeatable
def change_mapping(
    user: User, model: ModelVersion, values: Mapping[str, str | None], *, confirm: bool = True
) -> None:
    """Once it is confirmed, the model's job goes on, with these as the `classes` of its spec."""
    lock_project(model.project_id)
    model.refresh_from_db()
    if (proposed := proposed_mapping(model)) is None:
        raise Conflict(f"{model.title} is not waiting for a mapping of its classes.")
    if unknown := values.keys() - proposed.keys():
        raise InputError(f"The model has no output named {min(unknown)!r}.")
    chosen = {name: each for name, each in (proposed | dict(values)).items() if each is not None}
    ids = dict(zip(chosen, class_ids(model.project_id, list(chosen.values())), strict=True))
    model.proposed_classes = [(name, ids.get(name)) for name in proposed]
    if confirm:
        if missing := [name for name in proposed if name not in chosen]:
            raise InputError(f"Choose a class for the output {missing[0]!r}, or add one for it.")
        classes = list(chosen.values())
        if not model.is_table:  # Several of a table's names may mean one class.
            classes_of_outputs(model.project_id, classes, len(classes))
        model.job.arguments["classes"] = classes
        model.job.save(update_fields=["arguments"])
        resume(model.job_id)
    model.save(update_fields=["proposed_classes"])
    record(user, "Mapped a model's classes", model.name, model.project)
