"""Smaller versions of a model: magnitude pruning, and int8 weights."""

from typing import TYPE_CHECKING

from prioritization.lazy import on_demand

if TYPE_CHECKING:
    from prioritization.compression.onnx_models import prune_onnx, quantise_onnx

__all__ = ["prune_onnx", "quantise_onnx"]
__getattr__ = on_demand(__name__, prune_onnx="onnx_models", quantise_onnx="onnx_models")
