"""A project that is given everything through the API, and the check of its answers."""

import contextlib
import csv
import io
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import psycopg

from benchmarks.team.seeding import CLASSES
from tests import live

Answer = tuple[int, str, str]  # the item, its file name and the label


def add_project(admin: live.Client, pool: Path) -> tuple[int, int]:
    project = admin.post("/projects", name="Generated", classes=CLASSES)["id"]
    return project, admin.finish(admin.upload(f"/projects/{project}/pools", pool))["id"]


def start_queue(admin: live.Client, project: int, pool: int, model: Path) -> Any:
    return admin.post(
        "/queues", model=admin.upload(f"/projects/{project}/models", model)["id"], pool=pool
    )


def truth(model: Path, pixels: np.ndarray) -> list[str]:
    """The model's answer with noise, so that close calls are bugs that can be learnt."""
    inputs = {"x": pixels[:, None].astype(np.float32) / 255}
    logits = onnxruntime.InferenceSession(model).run(None, inputs)[0]
    noisy = np.random.default_rng(0).normal(logits, logits.std() / 4)
    return [CLASSES[each] for each in noisy.argmax(axis=1)]


def is_stored_once(
    admin: live.Client, queue: int, environment: Mapping[str, str], acknowledged: list[Answer]
) -> bool:
    """Whether the export, and the database's table of answers, hold these and nothing else."""
    table = csv.DictReader(io.StringIO(admin.get(f"/queues/{queue}/export.csv").decode()))
    exported = sorted((row["file_name"], row["label"]) for row in table)
    stored = sorted(item for (item,) in rows(environment, "SELECT item_id FROM labeling_answer"))
    items, labels = [each[0] for each in acknowledged], [each[1:] for each in acknowledged]
    return stored == sorted(items) and exported == sorted(labels)


def rows(environment: Mapping[str, str], sql: str) -> list[Any]:
    """Straight from the install's database."""
    url, file = environment["DATABASE_URL"], f"{environment['LABELAPP_DATA_DIR']}/labelapp.sqlite3"
    connection: Any = psycopg.connect(url) if url else sqlite3.connect(file, timeout=60)
    with contextlib.closing(connection):
        return list(connection.execute(sql))
