"""Choose the device that models run on. As a program, it tries the one named."""

import functools
import sys

import torch

from prioritization.errors import InputError


def choose_device(name: str | None) -> torch.device:
    """CUDA where torch finds it, unless one is named. A named one is never replaced by another."""
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    else:
        _require(name)
    device = torch.device(name)
    if device.type == "cuda":
        # TF32, cuDNN's default, keeps ten bits of a float32, which changes close predictions.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        if device.index is not None:
            # Or streams and pinned memory would also take room on the first GPU, another worker's.
            torch.cuda.set_device(device)
    return device


def describe_device(device: torch.device) -> str:
    """Such as "cpu" or "cuda:0 (NVIDIA L4)"."""
    if device.type != "cuda":
        return device.type
    index = torch.cuda.current_device() if device.index is None else device.index
    return f"cuda:{index} ({torch.cuda.get_device_name(index)})"


@functools.cache
def _require(name: str) -> None:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if name not in choices:
        reason = "" if gpus or not name.startswith("cuda") else f": {_why_no_gpu()}"
        raise InputError(
            f'There is no device "{name}" here{reason}. Use one of: {", ".join(choices)}.'
        )
    try:  # A card can be listed and yet be taken, or too old for this build of torch.
        torch.ones(1, device=name).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f'The device "{name}" cannot be used: {cause}.') from error


def _why_no_gpu() -> str:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is built without CUDA"
    return "torch finds no GPU (check nvidia-smi and CUDA_VISIBLE_DEVICES)"


if __name__ == "__main__":
    try:
        print(describe_device(choose_device(sys.argv[1])))
    except InputError as refusal:
        sys.exit(str(refusal))
