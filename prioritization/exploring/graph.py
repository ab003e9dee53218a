"""One image's activation graph, as in Fig. 1 of the ActGraph paper. docs/methods.md defines it."""

from typing import TYPE_CHECKING, TypedDict

import numpy as np
from sklearn.preprocessing import minmax_scale

from prioritization.errors import InputError

if TYPE_CHECKING:
    from prioritization.classifiers.layers import Layer
    from prioritization.classifiers.protocol import Classifier


class GraphLayer(TypedDict):
    name: str
    width: int
    neurons: list[int]  # those that were kept, in the layer's order
    activations: list[float]  # their phi
    node_features: list[float]  # their weighted in-degree, over all edges
    edges: list[tuple[int, int, float]]  # from a neuron of the layer before, to one of these


def activation_graph(
    classifier: "Classifier", image: np.ndarray, *, neurons: int = 12, edges: int = 40
) -> list[GraphLayer]:
    """Each chosen layer's strongest `neurons`, and the heaviest `edges` that enter them.

    A hidden neuron's strength is its node feature. The outputs kept are the likeliest classes.
    """
    logits, hidden = classifier.forward(classifier.preprocess([image]))
    values = [each[0].cpu().numpy() for each in (*hidden, logits.softmax(dim=1))]
    if not all(np.isfinite(each).all() for each in values):
        raise InputError("The model gives NaN or infinity for this image, so it has no graph.")
    chosen = list(zip(classifier.layers, values, strict=False))[-classifier.spec.layer_count :]
    graph: list[GraphLayer] = []
    for layer, activation in chosen:
        phi = minmax_scale(activation.astype(float))
        weights = _scaled_weight(layer) * phi
        node_features = weights.sum(axis=0)
        strength = phi if layer is classifier.layers[-1] else node_features
        kept = np.sort(np.argsort(-strength, kind="stable")[:neurons]).tolist()
        entering = [
            (source, target, float(weights[source, target]))
            for source in (graph[-1]["neurons"] if graph else [])
            for target in kept
            if weights[source, target] > 0
        ]
        graph.append(
            GraphLayer(
                name=layer.name,
                width=layer.width,
                neurons=kept,
                activations=phi[kept].tolist(),
                node_features=node_features[kept].tolist(),
                edges=sorted(entering, key=lambda edge: -edge[2])[:edges],
            )
        )
    return graph


def _scaled_weight(layer: "Layer") -> np.ndarray:
    exists = np.ones(layer.weight.shape, bool) if layer.edges is None else layer.edges
    scaled = np.zeros(layer.weight.shape)
    scaled[exists] = minmax_scale(layer.weight[exists].astype(float))
    return scaled
