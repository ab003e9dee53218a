"""Rank unlabelled images by how likely a classifier is to get them wrong."""

from typing import TYPE_CHECKING

from prioritization.lazy import on_demand

if TYPE_CHECKING:
    from prioritization.classifiers.exporting import export

__all__ = ["export"]
__getattr__ = on_demand(__name__, export="classifiers.exporting")
