"""What can be deleted, and what its admin is told beforehand."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.labeling.models import Answer, Label, Lease, QueueSettings, SecondRequest
from labelapp.core.pools.models import Image, Pool
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.features.robustness.models import RobustnessCheck
from labelapp.features.suites.models import Suite, SuiteRun

Deletable = Project | Queue | ModelVersion | Pool | Suite
KINDS: dict[str, type[Deletable]] = {
    "project": Project,
    "queue": Queue,
    "model": ModelVersion,
    "pool": Pool,
    "suite": Suite,
}
_LABELS_STAY = "Every label and answer. They belong to the images, and count in every other queue."


@dataclass(frozen=True)
class Consequences:
    confirm: str  # the name to type
    goes: list[str]
    stays: list[str]


def consequences(target: Deletable) -> Consequences:
    if isinstance(target, Suite):
        return Consequences(target.name, _of_suite(target), [_LABELS_STAY])
    queues = _queues_of(target)
    if isinstance(target, Project):
        goes, stays = _of_project(target), ["People's accounts, and the site's audit log."]
    else:
        goes, stays = _of_part(target, queues), [_LABELS_STAY, *_suites_that_stay(target)]
    leases = Lease.objects.filter(Q(queue__in=queues) | Q(item__queue__in=queues))
    if held := leases.filter(expires_at__gt=timezone.now()).count():
        unsent = f"Answers not yet sent for the {_count(held, 'image')} on people's desks now"
        if isinstance(target, Project):
            goes.append(f"{unsent}.")
        elif isinstance(target, Pool):
            goes.append(f"{unsent}, unless the image stays.")
        else:
            stays.append(f"{unsent}. They are stored when they arrive.")
    if waiting := SecondRequest.objects.filter(queue__in=queues).count():
        goes.append(f"The request for a second answer to {_count(waiting, 'image')}.")
    left = QueueSettings.objects.filter(successor__in=queues).exclude(queue__in=queues)
    for each in left.select_related("queue__model", "queue__pool").order_by("queue"):
        stays.append(
            f"The queue {each.queue.title}, closed since a switch. "
            "Switch back first, to keep its annotators working."
        )
    if isinstance(target, ModelVersion) and (later := target.children.count()):
        stays.append(f"Its {_count(later, 'later version')}, with no parent from then on.")
    if isinstance(target, Pool):
        stays.append("Images that are in another pool, or have an answer or a note.")
        if hasattr(target, "source"):
            stays.append("Every file in its folder or bucket.")
        for queue in Queue.objects.filter(reference=target):
            stays.append(f"The queue {queue.title}, which loses its reference set.")
    return Consequences(target.name, goes, stays)


def _queues_of(target: Project | Queue | ModelVersion | Pool) -> QuerySet[Queue]:
    if isinstance(target, ModelVersion):
        return Queue.objects.filter(Q(model=target) | Q(baseline=target))
    return Queue.objects.filter(pk=target.pk) if isinstance(target, Queue) else target.queues.all()


def labels_in(project: Project) -> str:
    labels = Label.objects.filter(image__project=project, state__in=Label.SETTLED).count()
    answers = Answer.objects.filter(image__project=project).count()
    return f"{_count(labels, 'label')} and {_count(answers, 'answer')}"


def _of_project(project: Project) -> list[str]:
    return [
        f"{labels_in(project)}. Export them first.",
        f"{_count(Image.objects.filter(project=project).count(), 'image')} in "
        f"{_count(project.pools.count(), 'pool')}.",
        f"{_count(project.model_versions.count(), 'model')} and "
        f"{_count(project.queues.count(), 'queue')}.",
        "Its classes, regression suites, robustness checks, memberships, jobs and webhooks.",
    ]


def _of_part(target: Queue | ModelVersion | Pool, queues: QuerySet[Queue]) -> list[str]:
    goes = []
    if isinstance(target, Pool):
        goes.append(f"The pool's {_count(target.size, 'image')}, and its audits.")
    elif isinstance(target, ModelVersion):
        what = "table's rows" if target.is_table else "model's weights, its specs"
        goes.append(f"The {what} and its predictions.")
    if not isinstance(target, Queue):
        key = "pool" if isinstance(target, Pool) else "model"
        if checks := RobustnessCheck.objects.filter(**{key: target}).count():
            goes.append(f"Its {_count(checks, 'robustness check')}, with every verdict.")
    return goes + [
        f"The queue {queue.title}, with its "
        + ("settings" if queue.is_comparison else "ranking, settings, dashboard")
        + " and order served."
        for queue in queues.select_related("model", "pool").order_by("id")
    ]


def _of_suite(suite: Suite) -> list[str]:
    return [
        f"The frozen copy of {_count(suite.size, 'label')}. No gate can use it any more.",
        f"Its {_count(suite.runs.count(), 'run')}.",
    ]


def _suites_that_stay(target: Queue | ModelVersion | Pool) -> list[str]:
    if isinstance(target, Pool):
        suites = Suite.objects.filter(entries__image__entries__pool=target).distinct()
        return [f"The suite {suite.name}, with all its images." for suite in suites.order_by("id")]
    if isinstance(target, ModelVersion):
        runs = SuiteRun.objects.filter(Q(model=target) | Q(baseline=target), counts__isnull=False)
        if count := runs.count():
            return [
                f"The results of its {_count(count, 'suite run')}. A gate that names it as the "
                "baseline will need another."
            ]
    return []


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
