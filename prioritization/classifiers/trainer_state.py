"""Find the network among the tensors that a trainer, such as Lightning, saved with it."""

import re
from collections import defaultdict
from collections.abc import Mapping

import torch

Tensors = dict[str, torch.Tensor]

_WRAPPERS = ("module", "_orig_mod")  # From DataParallel and torch.compile.
_USUAL_HOLDERS = ("model", "net", "timm_model")
_LOSS_OR_METRIC = re.compile(
    r"loss|crit|metric|accuracy|(class|pos|label)_?weight"
    r"|(^|_)(acc\d*|f1|auc|auroc|precision|recall|confusion|confmat|b?ce)(_|$)",
    re.IGNORECASE,
)
_THEIR_TENSORS = {"pos_weight", "tp", "fp", "tn", "fn", "correct", "total", "confmat"}
_AVERAGED = re.compile(r"(^|_)(ema|swa)(_|$)")


def without_trainer_state(tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """Without a loss's weights, metrics' counts and an averaged copy of the network.

    Anything else stays, and is then refused: a buffer of means, say, changes the predictions.
    """
    parts: dict[str, Tensors] = defaultdict(dict)
    for name, tensor in tensors.items():
        parts[_bare(name).partition(".")[0]][name] = tensor
    matrices = {key: found for key, part in parts.items() if (found := _matrices(part))}
    left_out = {key for key in matrices if _AVERAGED.search(key)}
    left_out = left_out if matrices.keys() - left_out else set()
    networks = [found for key, found in matrices.items() if key not in left_out]
    for key in parts.keys() - matrices.keys():
        shapes = {name.rpartition(".")[2]: x.shape for name, x in parts[key].items()}
        # A loss of any name has one weight for each class.
        weighs_classes = len(networks) == 1 and any(
            shapes == {name: networks[0][-1].shape[:1]} for name in ("weight", "weights", "alpha")
        )
        if weighs_classes or _LOSS_OR_METRIC.search(key) or shapes.keys() <= _THEIR_TENSORS:
            left_out.add(key)
    return {k: x for k, x in tensors.items() if _bare(k).partition(".")[0] not in left_out}


def loss_warnings(tensors: Mapping[str, torch.Tensor]) -> tuple[str, ...]:
    """Single-label models are trained with BCEWithLogitsLoss too, so it rules none out."""
    return tuple(
        f'The checkpoint\'s "{name}" belongs to a loss that scores each class by itself. If an '
        "image may have several classes, this is a multi-label model, and its figures do not apply."
        for name, tensor in tensors.items()
        if name.endswith("pos_weight") and tensor.numel() > 1
    )[:1]


def unwrapped(tensors: Tensors) -> Tensors:
    """Named as in the bare network, which trainers hold as an attribute of any name."""
    named = {_bare(k): x for k, x in tensors.items() if not k.endswith("num_batches_tracked")}
    while len(holders := {name.partition(".")[0] for name in named}) == 1:
        inner = {name.partition(".")[2]: tensor for name, tensor in named.items()}
        is_list_of_layers = all(name.partition(".")[0].isdecimal() for name in inner)
        if not any("." in name for name in inner) or (
            is_list_of_layers and holders.isdisjoint(_USUAL_HOLDERS)
        ):
            break
        named = inner
    return named


def _bare(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in _WRAPPERS)


def _matrices(tensors: Tensors) -> list[torch.Tensor]:
    return [x for name, x in tensors.items() if "weight" in name and x.ndim > 1]
