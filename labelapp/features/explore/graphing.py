"""Computes an image's activation graph, in inference workers only."""

from labelapp.core.cases.models import Graph
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image
from prioritization.exploring.graph import activation_graph


def compute_graph(work: Work, *, graph_id: int) -> None:
    graph = Graph.objects.get(pk=graph_id)
    [[pixels]] = decoded_batches(Image.objects.filter(pk=graph.image_id))
    layers = activation_graph(classifier_of(graph.revision), pixels)
    with work.atomic():
        Graph.objects.filter(pk=graph_id).update(format_version=Graph.FORMAT_VERSION, layers=layers)
