"""How many images run at once."""

import logging
import re
from collections.abc import Callable
from typing import Protocol, TypeVar

import torch

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")

# cuDNN, cuBLAS and ONNX Runtime raise their general error types, so only the words tell.
# torch is "unable to find an engine" when none of cuDNN's has room for its workspace.
_NO_MEMORY = re.compile(
    "out of memory|alloc(ation)?_failed|(failed to|can't) allocate memory|unable to find an engine",
    re.IGNORECASE,
)
_GPU_BYTES_PER_ELEMENT = 32  # A pass holds several float32 values of the largest size at once.


class Batched(Protocol):
    batch_size: int


def tuned_batch_size(largest_value: int, device: torch.device) -> int:
    """From the number of elements in the largest value that the model computes for one image.

    On a CPU, batches are fastest while their feature maps stay in the cache. On a GPU they must
    outlast the launching of their kernels, and fit into the memory that is free.
    """
    if device.type != "cuda":
        return max(1, min(512, 2**20 // largest_value))
    free, _ = torch.cuda.mem_get_info(device)
    free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    fitting = min(2**28, free // _GPU_BYTES_PER_ELEMENT) // largest_value
    return 1 << (max(1, min(4096, fitting)).bit_length() - 1)


def in_batches(
    owner: Batched, count: int, run: Callable[[slice], _Result], *, size: int | None = None
) -> list[_Result]:
    """`run` on consecutive rows, `size` or else `owner.batch_size` at a time.

    A batch that runs out of memory is halved, down to one image, and the owner keeps that size.
    After a failure it gets its own back, or a GPU that was full for a moment would stay slow.
    """
    results: list[_Result] = []
    start, size, before = 0, size or owner.batch_size, owner.batch_size
    while start < count or not results:
        stop = min(start + size, count)
        try:
            results.append(run(slice(start, stop)))
            start = stop
        except Exception as error:
            if stop - start <= 1 or not _is_out_of_memory(error):
                owner.batch_size = before
                raise
            size = (stop - start) // 2
            owner.batch_size = min(owner.batch_size, size)
            logger.warning("Out of memory. Going on with batches of %s.", owner.batch_size)
    return results


def padded(batch: torch.Tensor, most: int) -> torch.Tensor:
    """With its last row repeated up to one of a few lengths, as cuDNN plans anew for each."""
    step = 1 << max(0, len(batch).bit_length() - 3)
    spare = min(-len(batch) % step, most - len(batch))
    return torch.cat([batch, batch[-1:].expand(spare, *batch.shape[1:])]) if spare > 0 else batch


def _is_out_of_memory(error: Exception) -> bool:
    return bool(_NO_MEMORY.search(f"{error} {error.__cause__}"))
