"""A claim plus its answer, beside Label Studio's next task plus its annotation, on SQLite."""

import contextlib
import json
import os
import secrets
import sqlite3
import subprocess
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.team import claims, installs
from benchmarks.team.installs import HOST, Caller
from benchmarks.team.seeding import CLASSES, IMAGES_PER_LABEL
from benchmarks.team.tables import milliseconds, print_table, verdict
from tests.live import free_port

LEAST_RATIO = 20
_REQUIREMENT = "label-studio==1.23.*"
_TASKS_PER_ROUND = 5
# Its default, which ignores the model, and the one that orders by a prediction's score as we do.
_SAMPLINGS = ("Sequential sampling", "Uncertainty sampling")
_CONTACTS_NOTHING = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
_CHOICES = "".join(f'<Choice value="{name}"/>' for name in CLASSES)
_FORM = (
    '<View><Image name="image" value="$image"/>'
    f'<Choices name="choice" toName="image">{_CHOICES}</Choices></View>'
)
_RESULT = [
    {
        "from_name": "choice",
        "to_name": "image",
        "type": "choices",
        "value": {"choices": CLASSES[:1]},
    }
]


def run(images: int, rounds: int) -> None:
    with (
        _label_studio(_installed(), images) as theirs,
        installs.seeded("sqlite", images, images // IMAGES_PER_LABEL) as ours,
    ):
        version = _ask(theirs, "GET", "/version/")["release"]
        names = ["This product", *(f"Label Studio {version}, {n.lower()}" for n in _SAMPLINGS)]
        _, *measured = (
            [claims.timed_round(ours), *(_timed_round(theirs, each) for each in _SAMPLINGS)]
            for _ in range(rounds + 1)
        )
    times = [np.concatenate(each) for each in zip(*measured, strict=True)]
    both = np.array([(np.median(each.sum(axis=1)), each.sum(axis=1).mean()) for each in times])
    ratios = both / both[0]
    head = ("Next image, ms", "Answer, ms", "Both, ms", "Mean, ms", "Ratio", "Ratio of means")
    rows = [
        (name, *map(milliseconds, (*np.median(each, axis=0), *sums)), *(f"{n:.1f}" for n in ratio))
        for name, each, sums, ratio in zip(names, times, both, ratios, strict=True)
    ]
    print_table((f"{images:,} images", *head), rows)
    for sampling, ratio in zip(_SAMPLINGS, ratios[1:].min(axis=1), strict=True):
        print(
            f"{sampling}: {ratio:.1f}x. At least {LEAST_RATIO}x: {verdict(ratio >= LEAST_RATIO)}."
        )


def _timed_round(caller: Caller, sampling: str) -> list[tuple[float, float]]:
    _ask(caller, "PATCH", "/projects/1/", {"sampling": sampling})
    times = []
    for _ in range(_TASKS_PER_ROUND):
        start = time.perf_counter()
        task = _ask(caller, "GET", "/projects/1/next/")
        served = time.perf_counter()
        _ask(caller, "POST", f"/tasks/{task['id']}/annotations/", {"result": _RESULT})
        times.append((served - start, time.perf_counter() - served))
    return times


def _ask(caller: Caller, method: str, path: str, body: object = None) -> dict:
    # On a kept connection its server's replies would wait 40 ms for a delayed acknowledgement.
    with contextlib.closing(caller):
        return dict(json.load(caller.open(method, path, body)))


def _installed() -> Path:
    """Its program, in an environment of its own."""
    folder = installs.CACHE / "label-studio"
    if not (program := folder / "bin" / "label-studio").exists():
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.check_call([folder / "bin" / "pip", "install", "--quiet", _REQUIREMENT])
    return program


@contextlib.contextmanager
def _label_studio(program: Path, tasks: int) -> Iterator[Caller]:
    port, token = free_port(), secrets.token_hex(16)
    command = [str(program), "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", HOST, "--port", str(port), "--user-token", token]
    command += ["--username", "simulated@example.com", "--password", secrets.token_hex(16)]
    with tempfile.TemporaryDirectory(prefix="label-studio-") as folder:
        settings = _CONTACTS_NOTHING | {"BASE_DATA_DIR": folder, "LOG_LEVEL": "ERROR"}
        environment = {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
        environment |= {"PATH": os.environ["PATH"], "HOME": folder}
        with installs.listening(command, port, environment):
            caller = Caller(port, {"Authorization": f"Token {token}"}, "/api")
            _ask(caller, "POST", "/projects/", {"title": "Generated", "label_config": _FORM})
            prediction = {"result": _RESULT, "score": 0.5, "model_version": "generated"}
            task = {"data": {"image": "/images/0.png"}, "predictions": [prediction]}
            _ask(caller, "POST", "/projects/1/import", [task])
            _ask(caller, "PATCH", "/projects/1/", {"model_version": "generated"})
            _copy_first_task(Path(folder, "label_studio.sqlite3"), tasks)
            yield caller


def _copy_first_task(file: Path, count: int) -> None:
    own_values = {
        "task": {"id": "i", "inner_id": "i", "data": "json_object('image', '/images/' || i)"},
        "prediction": {"id": "i", "task_id": "i", "score": "abs(random() % 1000000) / 1e6"},
    }
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as database:
        database.execute("PRAGMA journal_mode=WAL")  # as ours has, and faster than its default
        for table, own in own_values.items():
            names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(own.get(name, f'"{name}"') for name in names)
            database.execute(
                "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                f"INSERT INTO {table} SELECT {values} FROM n, {table} WHERE id = 1",
                [count],
            )
        database.commit()
