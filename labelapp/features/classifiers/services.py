"""Adding a model to a project."""

import contextlib
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files.base import File
from django.db import transaction

from labelapp.base import files
from labelapp.base.errors import clean_name
from labelapp.base.invisible import visible
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.code_formats import require_code_allowed
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.outputs import refuse_unknown_classes
from labelapp.core.classifiers.selectors import next_number
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.projects.models import Project
from labelapp.workflows.specs.first_classes import drop_unused_stand_ins
from prioritization.classifiers import hub_names
from prioritization.classifiers.formats import WEIGHT_SUFFIXES, Format, model_format
from prioritization.classifiers.label_files import is_label_file
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.exchange.predictions.detecting import is_prediction_table

MAX_SPEC_BYTES = 4 * 2**20


def add_model(
    user: User,
    project: Project,
    uploads: Sequence[File],
    hub_name: str,
    spec: Spec,
    name: str,
    parent: ModelVersion | None = None,
    *,
    not_trained_on_labels: bool = False,
    with_stand_ins: bool = False,
) -> ModelVersion:
    """From one file, from several that belong together, or from the Hub.

    Given no spec, a version starts from as much of its parent's as fits. `with_stand_ins` lets
    a model that names no classes load in a project that has none.
    """
    if bool(uploads) == bool(hub_name):
        raise InputError("Give either the model's file or its Hub name.")
    stated: dict[str, Any] = {"may_know_until": None} if not_trained_on_labels else {}
    stated["with_stand_ins"] = with_stand_ins
    if hub_name:
        hub_name = clean_name(hub_names.hub_name(hub_name), "A Hub name")
        name = name or hub_name
        return _create(user, project, spec, name, parent, hub_name=hub_name, file_bytes=0, **stated)
    if len(uploads) == 1:
        return upload_model(user, project, uploads[0], spec, name=name, parent=parent, **stated)
    main_name = _main_name(uploads)
    with _zipped(uploads) as archive:
        name = name or visible(main_name)
        return upload_model(user, project, archive, spec, name=name, parent=parent, **stated)


def upload_model(
    user: User,
    project: Project,
    upload: File,
    spec: Spec,
    *,
    name: str = "",
    parent: ModelVersion | None = None,
    **columns: Any,
) -> ModelVersion:
    name = name or visible((upload.name or "")[-200:])
    columns["is_table"] = is_prediction_table(upload, upload.name or "")
    kind, size = None if columns["is_table"] else _code_format(upload), upload.size
    if kind:
        require_code_allowed(user, project.pk, kind.value)
    with files.deleted_on_error() as stored:
        stored.append(files.save_upload(upload))
        columns |= {"file": stored[0], "file_bytes": size, "carries_code": kind is not None}
        return _create(user, project, spec, name, parent, **columns)


def _code_format(upload: File) -> Format | None:
    try:
        kind = model_format(upload)
    except InputError:  # Its job names the fault, like any other, and opens it without code.
        return None
    return kind if kind.carries_code else None


@transaction.atomic
def _create(
    user: User,
    project: Project,
    spec: Spec,
    name: str,
    parent: ModelVersion | None,
    with_stand_ins: bool = False,
    **columns: Any,
) -> ModelVersion:
    if parent and parent.project_id != project.pk:
        raise InputError("A version's parent must be a model of the same project.")
    name, number = clean_name(name, "A model's name"), next_number(project.pk)
    drop_unused_stand_ins(project)
    refuse_unknown_classes(project.pk, spec)
    options: dict[str, Any] = {"with_stand_ins": True} if with_stand_ins else {}
    job = start_job(
        project.pk,
        f"Check {name}",
        [Step(task=Task.CHECK_MODEL)],
        waits_for=[parent.job] if parent else [],  # for its spec
        cleanup=Task.DISCARD_MODEL,
        spec=spec.stated(),
        **options,
    )
    return ModelVersion.objects.create(
        project=project,
        name=name,
        number=number,
        parent=parent,
        job=job,
        created_by=user,
        **columns,
    )


def _base_name(upload: File) -> str:
    return PurePosixPath(upload.name or "upload").name


def _main_name(uploads: Sequence[File]) -> str:
    for name in map(_base_name, uploads):
        if name.endswith(WEIGHT_SUFFIXES):
            return name[-200:]
    raise InputError(
        f"None of these {len(uploads)} files is named like a model ({', '.join(WEIGHT_SUFFIXES)}). "
        "Send one file, such as one table of predictions, or a model with the files "
        "that belong to it."
    )


@contextlib.contextmanager
def _zipped(uploads: Sequence[File]) -> Iterator[File]:
    """A model is stored as one file, and its parts find each other by name inside it."""
    [(commonest, count)] = Counter(map(_base_name, uploads)).most_common(1)
    if count > 1:
        raise InputError(f"{count} of the files are named {commonest}. Send one model at a time.")
    with tempfile.TemporaryFile() as target:
        with zipfile.ZipFile(target, "w") as archive:
            for upload in uploads:
                with archive.open(_base_name(upload), "w", force_zip64=True) as member:
                    shutil.copyfileobj(upload, member)
        yield File(target, "model.zip")


def read_spec(source: File | str) -> Spec:
    if isinstance(source, str):
        return Spec.parse(source)
    if source.size > MAX_SPEC_BYTES:
        raise InputError(f"{source.name} is too large to be a spec. Is it the model's file?")
    return Spec.parse(source.read())


def without_spec(uploads: Sequence[File]) -> tuple[list[File], Spec]:
    """Parts a model's files from a spec that was dropped with them."""
    specs = {each: spec for each in uploads if (spec := _spec_in(each, uploads)) is not None}
    if len(specs) > 1:
        raise InputError(f"{len(specs)} of these files are specs. Choose only the model's own.")
    if specs and len(specs) == len(uploads):
        raise InputError("That is a spec. Choose it together with its model's file.")
    return [each for each in uploads if each not in specs], next(iter(specs.values()), Spec())


def _spec_in(file: File, uploads: Sequence[File]) -> Spec | None:
    """A JSON file named as a spec or after the model must be one. Any other is if it reads so."""
    path = PurePosixPath(file.name or "")
    if path.suffix.lower() != ".json" or is_label_file(Path(path.name)):
        return None
    if is_prediction_table(file, path.name):
        return None
    stems = {PurePosixPath(each.name or "").stem for each in uploads if each is not file}
    try:
        return read_spec(file)
    except InputError as error:
        if path.stem in stems or "spec" in re.split(r"[\W_]", path.stem.lower()):
            raise InputError(f"{path.name} cannot be read as the spec. {error}") from error
        return None
    finally:
        file.seek(0)
