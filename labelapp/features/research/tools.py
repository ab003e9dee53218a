"""Each research tool: what it is for, what it has made in a project, and where it starts.

Features do not import each other, so their rows are read through the core's relations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count
from django.template.defaultfilters import pluralize
from django.urls import reverse

from labelapp.core.cases.models import Graph, Survey
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.jobs.models import Job
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Pool
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue

GRAPHS_LISTED = 5


class Link(NamedTuple):
    text: str
    href: str
    detail: str = ""


@dataclass(frozen=True)
class Tool:
    id: str
    title: str
    icon: str
    purpose: str
    results: list[Link]
    action: str
    starts: list[Link]
    needs: str  # shown while there is nowhere to start


def tools_of(project: Project) -> list[Tool]:
    ranked = project.queues.filter(kind=Queue.Kind.RANKED, ranker__isnull=False).order_by("-id")
    queues = list(ranked.select_related("model", "pool", "ranker"))
    loaded = project.model_versions.filter(job__state=Job.State.DONE)
    models = list(loaded.filter(is_table=False).order_by("-id"))
    with_weights = [each for each in queues if not each.model.is_table]
    needs = "a model's weights, which a table of predictions lacks" if loaded and not models else ""
    pools = list(pools_with_images(project))
    return [
        Tool(
            "methods",
            "Baseline methods",
            "list-ordered",
            "Which ranking finds bugs fastest? Replay a fully labelled pool under our method and "
            "under published ones, such as DeepGini, ActGraph and PRIMA.",
            list(_replays(project)),
            "Compare methods",
            _links("replay", queues),
            "a scored queue",
        ),
        Tool(
            "stress",
            "Stress pools",
            "flask-conical",
            "Make a labelled pool on which a model often fails, by turning or attacking images. "
            "It can test a model, compare methods, or teach a queue's ranker.",
            list(_stress_pools(project)),
            "Make a stress pool",
            _links("new-stress-pool", pools) if models else [],
            needs or "a model and images",
        ),
        Tool(
            "robustness",
            "Robustness",
            "circle-check",
            "How close are the right answers to flipping? Prove that no small change to an image "
            "alters its class, or find one that does.",
            list(_robustness_checks(project)),
            "Check robustness",
            _links("new-robustness-check", models) if pools else [],
            needs or "a model and images",
        ),
        Tool(
            "maps",
            "t-SNE maps",
            "grid-3x3",
            "Do the bugs lie apart from the right predictions? A map puts images near each other "
            "if they excite the model alike.",
            list(_maps(queues)),
            "Open a map",
            _links("error-map", with_weights),
            needs or "a scored queue",
        ),
        Tool(
            "graphs",
            "Activation graphs",
            "activity",
            "Which neurons led to one prediction? Open an image, and draw the graph of its "
            "strongest neurons and connections.",
            list(_graphs(queues)),
            "Choose an image",
            _links("queue-images", with_weights),
            needs or "a scored queue",
        ),
    ]


def _link(route: str, row: Queue | Pool | ModelVersion, detail: str = "") -> Link:
    return Link(row.title, reverse(route, args=[row.pk]), detail)


def _links(route: str, rows: Sequence[Queue | Pool | ModelVersion]) -> list[Link]:
    return [_link(route, row) for row in rows]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def _replays(project: Project) -> Iterator[Link]:
    replayed = project.queues.annotate(count=Count("replays")).filter(count__gt=0)
    for queue in replayed.select_related("model", "pool").order_by("-id"):
        yield _link("replay", queue, _counted(queue.count, "replay"))


def _stress_pools(project: Project) -> Iterator[Link]:
    pools: Any = project.pools.filter(recipe__isnull=False).select_related("recipe")
    for pool in pools.order_by("-id"):
        yield _link("pool", pool, f"{pool.recipe.title}, {_counted(pool.size, 'image')}")


def _robustness_checks(project: Project) -> Iterator[Link]:
    related = ("robustness_checks__pool", "robustness_checks__job")
    models: Any = project.model_versions.prefetch_related(*related)
    checks = [check for model in models for check in model.robustness_checks.all()]
    for check in sorted(checks, key=lambda each: -each.pk):
        detail = f"{_counted(check.size, 'image')}, {check.job.get_state_display().lower()}"
        yield Link(check.title, reverse("robustness-check", args=[check.pk]), detail)


def _maps(queues: Sequence[Queue]) -> Iterator[Link]:
    surveys = Survey.objects.filter(queue__in=queues, format_version=Survey.FORMAT_VERSION)
    drawn = set(surveys.values_list("queue", flat=True))
    return (_link("error-map", queue) for queue in queues if queue.pk in drawn)


def _graphs(queues: Sequence[Queue]) -> Iterator[Link]:
    """The newest, each on the page of a queue that shows its image under its revision."""
    showing = [(queue.ranker.revision_id, queue) for queue in queues if queue.ranker]
    graphs = Graph.objects.filter(revision__in=dict(showing), format_version=Graph.FORMAT_VERSION)
    for revision, image in graphs.order_by("-id").values_list("revision", "image")[:GRAPHS_LISTED]:
        for queue in (queue for shown, queue in showing if shown == revision):
            if entry := entries_by_image(queue.pool).filter(image=image).first():
                href = reverse("image", args=[queue.pk, entry.index])
                yield Link(entry.file_name, href, queue.model.title)
                break
