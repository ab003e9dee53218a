"""Asks for an image's activation graph, and lays it out for templates/explore/parts/graph.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.cases.models import Graph
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue

if TYPE_CHECKING:
    from prioritization.exploring.graph import GraphLayer

_COLUMN, _ROW = 230, 30
_LEFT, _TOP, _RIGHT = 90, 48, 170
_RADIUS, _LEAST_RADIUS = 12, 2


@transaction.atomic
def request_graph(queue: Queue, entry: Entry) -> None:
    """For the revision whose predictions the queue shows. A graph that exists is kept."""
    require_weights(queue.model, "An activation graph")
    if queue.ranker is None:
        raise Conflict("The images have not been scored yet. Ask again when they have been.")
    lock_project(queue.project_id)
    graph, _ = Graph.objects.get_or_create(revision=queue.ranker.revision, image=entry.image)
    if not graph.is_ready and not graph.is_under_way:
        step = Step(task=Task.COMPUTE_GRAPH)
        title = f"Draw the activation graph of {entry.file_name}"
        graph.job = start_job(queue.project_id, title, [step], graph_id=graph.pk)
        graph.save(update_fields=["job"])


class Node(NamedTuple):
    x: int
    y: int
    radius: float
    neuron: int
    class_name: str  # in the last layer
    activation: float
    feature: float


class Edge(NamedTuple):
    source: Node
    target: Node
    weight: float


class Column(NamedTuple):
    x: int
    name: str
    width: int
    nodes: list[Node]


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    columns: list[Column]
    edges: list[Edge]  # the heaviest last, so that it is on top


def drawing_of(layers: Sequence["GraphLayer"], output_names: Sequence[str]) -> Drawing | None:
    """None where there are too few layers for an edge."""
    if len(layers) < 2:
        return None
    rows = max(len(layer["neurons"]) for layer in layers)
    columns, edges = [], []
    before: dict[int, Node] = {}
    for number, layer in enumerate(layers):
        x, top = _LEFT + number * _COLUMN, _TOP + (rows - len(layer["neurons"]) + 1) * _ROW // 2
        largest = max(layer["node_features"]) or 1
        values = zip(layer["neurons"], layer["activations"], layer["node_features"], strict=True)
        nodes = {}
        for row, (neuron, activation, feature) in enumerate(values):
            radius = max(_LEAST_RADIUS, round(_RADIUS * (feature / largest) ** 0.5, 1))
            name = output_names[neuron] if layer is layers[-1] else ""
            nodes[neuron] = Node(x, top + row * _ROW, radius, neuron, name, activation, feature)
        edges += [Edge(before[j], nodes[i], round(weight, 2)) for j, i, weight in layer["edges"]]
        columns.append(Column(x, layer["name"], layer["width"], list(nodes.values())))
        before = nodes
    edges.sort(key=lambda edge: edge.weight)
    return Drawing(columns[-1].x + _RIGHT, _TOP + rows * _ROW, columns, edges)
