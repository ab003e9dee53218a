"""Holds a real process at a chosen write, so that a fault hits there however loaded the machine."""

import contextlib
import json
import os
import re
import time
import uuid
from collections import Counter
from functools import partial
from pathlib import Path

import psutil
from django.db import transaction

FOLDER = "LABELAPP_TEST_GATES"  # in the environment
_passed = Counter()


class Gate:
    """Holds the first process that inserts into the table after `passing` inserts of its own.

    It waits inside its transaction, with the writers' lock, or else just after the commit.
    """

    def __init__(self, folder, table, *, committed, passing=0):
        self._folder, self._shut = folder, folder / f"{table}.shut"
        self._terms = {"id": uuid.uuid4().hex, "committed": committed, "passing": passing}

    def __enter__(self):
        draft = self._shut.with_suffix(".draft")
        draft.write_text(json.dumps(self._terms))
        draft.replace(self._shut)
        return self

    def __exit__(self, *error):
        self.open()

    def open(self):
        for path in (self._shut, *self._marks()):
            path.unlink(missing_ok=True)

    def held(self):
        """The process, once one has arrived."""
        return next((psutil.Process(int(path.suffix[1:])) for path in self._marks()), None)

    def _marks(self):
        return self._folder.glob(f"{self._terms['id']}.*")


def watch(connection, **_):
    if _stop_at_gate not in connection.execute_wrappers:
        connection.execute_wrappers.append(_stop_at_gate)


def _stop_at_gate(execute, sql, *rest):
    result = execute(sql, *rest)
    if inserted := re.match(r'\s*INSERT INTO "?(\w+)', sql):
        shut = Path(os.environ[FOLDER], f"{inserted[1]}.shut")
        with contextlib.suppress(FileNotFoundError):
            terms = json.loads(shut.read_text())
            _passed[terms["id"]] += 1
            if _passed[terms["id"]] > terms["passing"]:
                wait = partial(_wait, shut, shut.with_name(f"{terms['id']}.{os.getpid()}"))
                transaction.on_commit(wait) if terms["committed"] else wait()
    return result


def _wait(shut, mark):
    with contextlib.suppress(FileNotFoundError):  # Another process came first.
        shut.rename(mark)
        while mark.exists():
            time.sleep(0.05)
