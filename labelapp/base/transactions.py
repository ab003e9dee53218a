"""Transactions that stay short: slow work ends one, is done outside it, and starts it again."""

import functools
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from django.db import OperationalError, connection, transaction

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_DEADLOCK = "40P01"
_MOST_DEADLOCKS = 5
_done_outside: ContextVar[dict[Hashable, Any] | None] = ContextVar("done", default=None)


class TryAgain(Exception):
    """Rolls a `repeatable` transaction back. It starts again once `first` has run."""

    def __init__(self, first: Callable[[], object] = lambda: None) -> None:
        self.first = first


def repeatable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Like `transaction.atomic`, for a function that does no harm if it starts several times."""

    @functools.wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        attempt = functools.partial(transaction.atomic(function), *arguments, **options)
        if _done_outside.get() is not None and connection.in_atomic_block:
            return attempt()  # Only the outermost starts again.
        return _until_done(attempt)

    return run


def do_outside(key: Hashable, work: Callable[[], Result]) -> Result:
    """What `work` gives. A `repeatable` transaction holds no lock meanwhile, and does it once."""
    done = _done_outside.get()
    if done is None or not connection.in_atomic_block:
        return work()
    if key not in done:
        raise TryAgain(lambda: done.update({key: work()}))
    return done[key]


def _until_done(attempt: Callable[[], Result]) -> Result:
    done: dict[Hashable, Any] = {}
    deadlocks = 0
    while True:
        token = _done_outside.set(done)
        try:
            return attempt()
        except TryAgain as interruption:
            first = interruption.first
        except OperationalError as error:
            deadlocks += 1
            if getattr(error.__cause__, "sqlstate", "") != _DEADLOCK or deadlocks > _MOST_DEADLOCKS:
                raise
            continue
        finally:
            _done_outside.reset(token)
        first()
