"""Results kept on disk, each under a hash of everything that produced it."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

Arrays = dict[str, np.ndarray]

FOLDER = Path(__file__).resolve().parents[1] / ".cache" / "ranking"


def digest(*parts: Any) -> str:
    """Of arrays, files, dicts and sequences of them, and JSON values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype == object:
            state.update(digest(*part).encode())
        elif isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        elif isinstance(part, Path):
            state.update(part.read_bytes())
        elif isinstance(part, dict):
            state.update(digest(*sorted(part.items())).encode())
        elif isinstance(part, list | tuple):
            state.update(digest(*part).encode())
        else:
            state.update(json.dumps(part).encode())
        state.update(b"\0")
    return state.hexdigest()[:24]


def cached(name: str, key: Any, compute: Callable[[], Arrays], *, again: bool = False) -> Arrays:
    """A second process that wants the same value waits for the first."""
    path = FOLDER / f"{name}-{digest(key)}.npz"
    if again:
        path.unlink(missing_ok=True)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                arrays: dict[str, Any] = compute()
                with path.with_suffix(".part").open("wb") as file:
                    np.savez(file, **arrays)
                path.with_suffix(".part").replace(path)
    with np.load(path) as stored:
        return dict(stored)
