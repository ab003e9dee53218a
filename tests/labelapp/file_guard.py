"""Fails any test during which the app touches stored files inside a transaction."""

import traceback

import pytest
from django.db import connection

from labelapp.base import columns, files, transactions


@pytest.fixture(autouse=True)
def _no_file_work_in_transactions():
    found = []

    def watched(function, is_excused=lambda: False):
        def call(*arguments, **options):
            is_in_apps = any(not block._from_testcase for block in connection.atomic_blocks)
            if is_in_apps and not is_excused():
                frames = [
                    each for each in traceback.extract_stack() if "/labelapp/" in each.filename
                ]
                found.append(" > ".join(each.name for each in frames))
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("open", "save", "delete", "exists", "listdir", "size", "local_path"):
            patch.setattr(files.DurableStorage, name, watched(getattr(files.DurableStorage, name)))
        # A cache hides most reads of columns, so only a transaction that can start again may ask.
        is_repeatable = lambda: transactions._done_outside.get() is not None  # noqa: E731
        patch.setattr(columns, "of", watched(columns.of, is_repeatable))
        yield
    assert not found, "\n".join(sorted(set(found)))
