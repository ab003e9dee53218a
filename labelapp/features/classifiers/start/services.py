from collections.abc import Sequence
from dataclasses import dataclass

from django.core.files.base import File

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import Check, ModelVersion
from labelapp.core.jobs.models import USABLE, Job
from labelapp.core.pools.models import Pool
from labelapp.core.pools.services import first_job, upload_pool
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.features.classifiers.services import add_model, without_spec
from labelapp.workflows.importing.finding_offers import offer_folders
from labelapp.workflows.preprocessing.checks import request_check
from labelapp.workflows.queues.services import create_queue
from labelapp.workflows.specs.class_mapping import proposed_mapping
from labelapp.workflows.specs.first_classes import name_stand_ins
from labelapp.workflows.specs.revising import revise
from prioritization.classifiers.presets import presets_for
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError


@dataclass
class Setup:
    """How far a project has come with its newest model and pool. It is read from their rows."""

    model: ModelVersion | None
    pool: Pool | None
    import_job: Job | None
    queue: Queue | None

    @classmethod
    def of(cls, project: Project) -> "Setup":
        model = project.model_versions.select_related("job").order_by("id").last()
        pool = project.pools.filter(recipe=None).order_by("id").last()
        queues = project.queues.filter(model=model, pool=pool, kind=Queue.Kind.RANKED)
        import_job = first_job(pool) if pool else None
        return cls(model, pool, import_job, queues.order_by("id").last())

    @property
    def needs_mapping(self) -> bool:
        return self.model is not None and proposed_mapping(self.model) is not None

    @property
    def needs_model(self) -> bool:
        return not (self.model and self.model.job.state in USABLE) and not self.needs_mapping

    @property
    def needs_images(self) -> bool:
        return not (self.import_job and self.import_job.state in USABLE)

    @property
    def has_both(self) -> bool:
        jobs = (self.model and self.model.job, self.import_job)
        return all(job and job.state == Job.State.DONE for job in jobs)


def upload(
    user: User, project: Project, model_files: Sequence[File] | None, images: File | None
) -> None:
    """The import waits for the model, whose classes tell which folders are class folders."""
    if model_files is not None:
        if not model_files:
            raise InputError("Choose the model's file.")
        files, spec = without_spec(model_files)
        add_model(user, project, files, "", spec, "", with_stand_ins=True)
    if images:
        loading = Job.objects.filter(modelversion__project=project, state__in=Job.ACTIVE)
        # Imported labels would leave nothing to ask, so they are only offered.
        upload_pool(user, project, images, with_labels=False, after=loading)


def checked(model: ModelVersion, pool: Pool) -> Check:
    """The check whose sample gives the first predictions. It starts one if there is none."""
    checks = model.checks.filter(pool=pool).select_related("job").defer("samples")
    if not checks.exists():
        request_check(model, pool, is_awaited=True)
    return checks.get()


def begin(
    user: User, project: Project, names: Sequence[str], *, revision: int, preset: str
) -> None:
    """Starts the queue, with the classes' names and the preset that the lead has looked over."""
    queue = _start_queue(user, project, names, revision, preset)
    if queue and (names or queue.pool.created_at < queue.model.created_at):
        offer_folders(queue.pool)


@repeatable
def _start_queue(
    user: User, project: Project, names: Sequence[str], revision: int, preset: str
) -> Queue | None:
    """None if someone else has started it."""
    lock_project(project.pk)
    setup = Setup.of(project)
    model, pool = setup.model, setup.pool
    if setup.queue:
        if names:
            raise Conflict("The queue was started meanwhile. Name the classes on their page.")
        return None
    if not (model and pool and (current := model.revision) and current.pk == revision):
        raise Conflict("The model has changed meanwhile. Look over its predictions again.")
    if names:
        name_stand_ins(user, project, names)
    correction = None
    presets = {} if model.is_table else presets_for(current.description["input"]["channels"])
    if chosen := presets.get(preset):
        correction = revise(user, model, chosen.keys_for(Spec.parse(current.spec)))
    return create_queue(user, model, pool, after=correction)
