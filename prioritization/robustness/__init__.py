"""Prove or break a network's local robustness."""

from typing import TYPE_CHECKING

from prioritization.lazy import on_demand

if TYPE_CHECKING:
    from prioritization.robustness.reading import read_onnx
    from prioritization.robustness.verifier import verify
    from prioritization.robustness.vnnlib import read_property

__all__ = ["read_onnx", "read_property", "verify"]
__getattr__ = on_demand(__name__, read_onnx="reading", read_property="vnnlib", verify="verifier")
