"""The forward pass in a bounded number of bytes, however many classes and neurons a model has.

An image's *contest* holds the logits of its likeliest classes, its *contenders*, relative to the
predicted class, which comes first. If classes are left over, a last column sums them.
"""

import functools

import torch
from torch.nn import functional

CONTENDERS = 20
ACTGRAPH_COLUMNS = 384
HIDDEN_COLUMNS = 128
_MAX_GAP = 1000.0  # within float16, and far past any probability that matters


def sketch_of(forward: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    logits, predicted = forward["logits"], forward["predicted"].long().clamp(min=0)
    # Ties must not let another class take the first place.
    leading = logits.scatter(1, predicted[:, None], torch.inf)
    contenders = leading.topk(min(CONTENDERS, logits.shape[1]), dim=1).indices
    actgraph, hidden = forward["actgraph"], forward["hidden"]
    if actgraph.shape[1] > ACTGRAPH_COLUMNS:
        actgraph = functional.adaptive_avg_pool1d(actgraph, ACTGRAPH_COLUMNS)
    if hidden.shape[1] == 0:
        hidden = logits
    if hidden.shape[1] > HIDDEN_COLUMNS:
        hidden = hidden @ _projection(hidden.shape[1], hidden.device)
    return {
        "predicted": forward["predicted"],
        "confidence": forward["confidence"],
        "contenders": contenders.int(),
        "contest": contest_of(logits, contenders),
        "actgraph_sketch": actgraph,
        "actgraph_summary": forward["actgraph_summary"],
        "hidden_sketch": functional.normalize(hidden).half(),
    }


def contest_of(logits: torch.Tensor, contenders: torch.Tensor) -> torch.Tensor:
    columns = logits.gather(1, contenders)
    if contenders.shape[1] < logits.shape[1]:
        rest = logits.scatter(1, contenders, -torch.inf).logsumexp(dim=1, keepdim=True)
        columns = torch.cat([columns, rest], dim=1)
    return (columns - columns[:, :1]).clamp(-_MAX_GAP, _MAX_GAP)


@functools.cache
def _projection(width: int, device: torch.device) -> torch.Tensor:
    """Random signs keep angles nearly as they were. The seed makes every worker's the same."""
    generator = torch.Generator().manual_seed(0)
    return (torch.randint(2, (width, HIDDEN_COLUMNS), generator=generator) * 2.0 - 1).to(device)
