import csv

import numpy as np
import pytest

from prioritization.cli import main
from prioritization.labels import NO_ROW, UNLABELLED
from prioritization.loop import rank
from prioritization.signals.store import select
from prioritization.signals.tables import Given, looks_of, table_signals
from tests.models import random_images


@pytest.fixture
def ranked(tmp_path):
    def ranked(table, *options):
        paths = [tmp_path / name for name in ("table.csv", "pool.npz", "ranked.csv")]
        paths[0].write_text(table)
        np.savez(paths[1], images=random_images(4))
        if main(
            ["rank", *map(str, paths[:2]), "--out", str(paths[2]), "--no-second-opinion", *options]
        ):
            return None
        rows = csv.DictReader(paths[2].read_text().splitlines())
        return [(row["file_name"], row["predicted"], row["confidence"]) for row in rows]

    return ranked


def test_a_table_ranks_the_images_that_it_has_rows_for(ranked, capsys):
    found = ranked("file_name,cat,dog\n3,0.01,0.99\n0,0.75,0.25\n1,0.45,0.55\n")
    assert found == [("1", "dog", "0.55"), ("0", "cat", "0.75"), ("3", "dog", "0.99")]
    assert "Left out 2" in capsys.readouterr().err


def test_classes_alone_get_no_confidence_and_no_method_that_needs_one(ranked, capsys):
    table = "file_name,predicted\n0,cat\n1,dog\n"
    assert sorted(ranked(table)) == [("0", "cat", ""), ("1", "dog", "")]
    assert ranked(table, "--method", "deepgini") is None
    assert "DeepGini needs a confidence" in capsys.readouterr().err


def test_images_without_a_row_change_nothing_in_the_ranking_of_the_others():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (60, 3)).astype(np.float32)
    has_row = np.arange(60) % 4 > 0
    given = Given(np.where(has_row, logits.argmax(axis=1), NO_ROW), np.full(60, 0.8), logits)
    signals = table_signals(given, 3, looks_of(random_images(60)))
    labels = np.where(np.arange(60) < 24, random.integers(0, 3, 60), UNLABELLED)
    whole = rank("auto", signals, labels)
    alone = rank("auto", select(signals, has_row), labels[has_row])
    assert whole.order.tolist() == [*np.flatnonzero(has_row)[alone.order], *range(0, 60, 4)]
    assert whole.report == alone.report
    assert whole.expected_bugs(~has_row) == 0
