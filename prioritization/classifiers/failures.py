"""Messages for what goes wrong inside other libraries."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from prioritization.errors import InputError


@contextmanager
def as_input_error(fault: str, advice: str) -> Iterator[None]:
    """For code that runs on a user's file or module, and so can raise anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        cause = lines[-1 if "TorchScript" in lines[0] else 0]  # It puts a traceback first.
        raise InputError(f"{fault} ({cause[:300].rstrip('.')}). {advice}") from error


def from_extra(package: str, extra: str) -> ModuleType:
    advice = (
        f'Install it with pip install ".[{extra}]" in the project\'s folder, or export the model '
        "with prioritization.export."
    )
    with as_input_error(f"This model needs {package}, which cannot be imported", advice):
        return importlib.import_module(package)
