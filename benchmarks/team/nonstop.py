"""Answers stored a second when simulated annotators never pause: a release against this tree.

Each runs whole, as its own `serve` starts it, with an `auto` queue that retrains as it does in
use. Every annotator claims one image and answers it, over and over, on a connection of their own.
The two take turns, after a turn each to warm up, so that the machine's drift touches both alike.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.release import RELEASE, released
from benchmarks.team import installs, uploaded
from benchmarks.team.installs import HOST
from benchmarks.team.seeding import CLASSES
from benchmarks.team.tables import milliseconds, print_table, verdict
from tests import live, models
from tests.needs import ROOT

LEAST_RATIO = 3  # on PostgreSQL
_SIDE, _WARMING_SECONDS = 8, 3
_ONCE = "Each stored exactly once"


@dataclass
class _Team:
    """An install that is ready for its annotators, and what they have done in it."""

    port: int
    environment: dict[str, str]
    admin: live.Client
    queue: int
    tokens: list[str]
    truth: list[str]
    acknowledged: list[uploaded.Answer] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Turn:
    seconds: float
    own_seconds: float  # of the processor, taken by the annotators
    waits: list[float]  # for each claim with its answer


def run(databases: Sequence[str], annotators: int, seconds: int, rounds: int, images: int) -> None:
    trees = {f"Release {RELEASE}": released(), "This tree": (ROOT, Path(sys.executable))}
    for database in databases:
        with contextlib.ExitStack() as stack:
            teams = [
                stack.enter_context(_team(*tree, database, annotators, images))
                for tree in trees.values()
            ]
            for team in teams:
                _take_turn(team, _WARMING_SECONDS)
            by_round = [[_take_turn(team, seconds) for team in teams] for _ in range(rounds)]
            turns = list(zip(*by_round, strict=True))
            old, new = map(_figures, teams, turns)
        title = f"{installs.DATABASES[database]}, {annotators} simulated annotators"
        print_table((title, *trees), ((name, old[name], new[name]) for name in old))
        ratio = _rate(turns[1]) / _rate(turns[0])
        is_sound = all(not each["Errors"] and each[_ONCE] == "yes" for each in (old, new))
        target = f" At least {LEAST_RATIO}x: {verdict(is_sound and ratio >= LEAST_RATIO)}."
        print(f"Ratio: {ratio:.2f}x.{target if database == 'postgresql' else ''}\n", flush=True)


def _figures(team: _Team, turns: Sequence[_Turn]) -> dict[str, object]:
    for error in team.errors[:5]:
        print(error)
    is_once = uploaded.is_stored_once(team.admin, team.queue, team.environment, team.acknowledged)
    waits = np.percentile(np.concatenate([turn.waits for turn in turns]), [50, 95, 100])
    own_share = sum(turn.own_seconds for turn in turns) / sum(turn.seconds for turn in turns)
    return {
        "Answers a second": f"{_rate(turns):.1f}",
        "In each turn": ", ".join(f"{_rate([turn]):.0f}" for turn in turns),
        "Claim and answer: median, 95th percentile and worst, ms": " / ".join(
            map(milliseconds, waits)
        ),
        "Answers acknowledged": f"{len(team.acknowledged):,}",
        _ONCE: "yes" if is_once else "no",
        "Errors": len(team.errors),
        "Rankers published": team.admin.get(f"/queues/{team.queue}")["ranker_version"],
        "Share of a core that the annotators took": f"{own_share:.0%}",
    }


def _rate(turns: Sequence[_Turn]) -> float:
    return sum(len(turn.waits) for turn in turns) / sum(turn.seconds for turn in turns)


def _take_turn(team: _Team, seconds: float) -> _Turn:
    async def all_at_once() -> list[list[float]]:
        return await asyncio.gather(*(_annotate(team, token, end) for token in team.tokens))

    start, own_start = time.perf_counter(), time.process_time()
    end = start + seconds
    waits = [wait for each in asyncio.run(all_at_once()) for wait in each]
    turn = _Turn(time.perf_counter() - start, time.process_time() - own_start, waits)
    busy = "SELECT id FROM jobs_job WHERE state IN ('queued', 'running')"
    live.wait_for(lambda: not uploaded.rows(team.environment, busy), 600, "the retrains to end")
    return turn


async def _annotate(team: _Team, token: str, end: float) -> list[float]:
    """It speaks HTTP itself, on one thread with the others: it shares the server's cores."""
    reader, writer = await asyncio.open_connection(HOST, team.port)

    async def post(action: str, **fields: object) -> Any:
        body = json.dumps(fields)
        writer.write(
            f"POST /api/v1/queues/{team.queue}/{action} HTTP/1.1\r\nHost: {HOST}\r\n"
            f"Authorization: Bearer {token}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        if not head.startswith(b"http/1.1 200"):
            raise RuntimeError(f"{action}: {head[9:12].decode()} {reply[:300]!r}")
        return json.loads(reply)

    waits = []
    with contextlib.closing(writer):
        while (start := time.perf_counter()) < end:
            try:
                if not (items := (await post("claim", count=1))["items"]):
                    raise RuntimeError("A claim gave no image. If none is left, raise --images.")
                item, name = items[0]["id"], items[0]["file_name"]
                await post("labels", item=item, label=team.truth[int(name)], key=str(item))
            except RuntimeError as error:
                team.errors.append(str(error))
                continue
            waits.append(time.perf_counter() - start)
            team.acknowledged.append((item, name, team.truth[int(name)]))
    return waits


@contextlib.contextmanager
def _team(tree: Path, python: Path, database: str, annotators: int, images: int) -> Iterator[_Team]:
    with installs.empty(database) as (folder, own):
        environment = os.environ | own | {"LABELAPP_ENCODER": "off"}
        port, manage = live.free_port(), [str(python), str(tree / "manage.py")]

        def tokens(*people: list[str]) -> list[str]:
            code = "from django.core.management import call_command\n"
            code += f"for each in {people}: call_command('create_token', *each)"
            shell = [*manage, "shell", "--no-imports", "--command", code]
            printed = subprocess.check_output(shell, env=environment, text=True)
            return [word for word in printed.split() if word.startswith("agl_")]

        serve = [*manage, "serve", "--no-demo", "--port", str(port)]
        # Celery, and `python -m`, look for the code in the current folder first.
        with installs.listening(serve, port, environment, folder=tree):
            admin = live.Client(f"http://{HOST}:{port}", *tokens(["admin", "--role=admin"]))
            pixels = models.random_images(images, side=_SIDE)
            np.savez(folder / "pool.npz", images=pixels)
            model = models.write_onnx_classifier(
                folder / "model.onnx", classes=len(CLASSES), side=_SIDE
            )
            project, pool = uploaded.add_project(admin, folder / "pool.npz")
            queue = admin.finish(uploaded.start_queue(admin, project, pool, model))["id"]
            role = ["--role=annotator", f"--project={project}"]
            people = tokens(*([f"simulated-{number}", *role] for number in range(annotators)))
            yield _Team(port, environment, admin, queue, people, uploaded.truth(model, pixels))
