"""A package's public names, imported when first used: the web process must not load torch."""

import importlib
from collections.abc import Callable
from typing import Any


def on_demand(package: str, **modules: str) -> Callable[[str], Any]:
    """The package's `__getattr__`, given each name's module inside it."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{modules[name]}"), name)

    return find
