"""How many bugs a queue finds from a table of predictions, beside one on the model itself."""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common.data import HALVES
from benchmarks.common.page import Tables, publish
from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import PHOTO_SUBJECTS, SUBJECTS
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.datasets import for_models, labelled
from benchmarks.ranking.embeddings import with_embeddings
from benchmarks.ranking.runs import RETRAIN_EVERY
from benchmarks.ranking.scoring import with_stage
from prioritization.exchange.predictions.reading import read_predictions
from prioritization.loop import simulate
from prioritization.ranking.auto.contests import log_chances
from prioritization.signals.confidence import deepgini_log_odds
from prioritization.signals.store import Signals


def probabilities_of(sketch: Signals) -> np.ndarray:
    """Of a model with so few classes that each is a contender."""
    found = np.empty(sketch["contenders"].shape, np.float32)
    np.put_along_axis(found, sketch["contenders"], np.exp(log_chances(sketch["contest"])), axis=1)
    return found


def from_csv(header: list[str], rows: list[list[object]], classes: int, looks: Signals) -> Signals:
    """Through the product's reader."""
    from prioritization.signals.tables import Given, table_signals

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predictions.csv")
        with path.open("w", newline="") as file:
            named = ([f"{number}.png", *row] for number, row in enumerate(rows))
            csv.writer(file).writerows([["file_name", *header], *named])
        read = read_predictions(path)
    predicted = np.array(read.outputs).astype(int)[read.predicted]
    return table_signals(Given(predicted, read.confidence, read.logits), classes, looks)


def _looks(images: np.ndarray) -> Signals:
    from prioritization.signals.tables import looks_of

    return looks_of(for_models(images))


def shares_found(subject: str, half: str) -> dict[str, float]:
    images, truth = labelled(SUBJECTS[subject].dataset, half)
    sketch = with_stage({}, "sketch", subject, half, images)
    probabilities, is_bug = probabilities_of(sketch), sketch["predicted"] != truth
    count, bugs, looks = probabilities.shape[1], int(is_bug.sum()), with_torch(_looks, images)

    def found(signals: Signals, *without: str) -> float:
        signals = with_embeddings(signals, images)
        served = simulate("auto", signals, truth, budget=bugs, every=RETRAIN_EVERY, without=without)
        return float(is_bug[served].mean())

    def of_table(header: list[str], *columns: np.ndarray) -> float:
        rows = [list(row) for row in zip(*(each.tolist() for each in columns), strict=True)]
        return found(with_torch(from_csv, header, rows, count, looks))

    by_gini = np.argsort(-deepgini_log_odds(sketch["contest"]), kind="stable")[:bugs]
    said = sketch["predicted"], sketch["confidence"].astype(float).round(4)
    return {
        "The model, without probes and ActGraph": found(sketch, "probes", "actgraph"),
        "A table of probabilities, to four places": of_table(
            list(map(str, range(count))), *probabilities.astype(float).round(4).T
        ),
        "A table of classes and confidences": of_table(["predicted", "confidence"], *said),
        "A table of classes alone": of_table(["predicted"], said[0]),
        "DeepGini on the model's probabilities": float(is_bug[by_gini].mean()),
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.prediction_tables", description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="pool", help="tune on validation")
    half = parser.parse_args().half
    found = [shares_found(subject, half) for subject in PHOTO_SUBJECTS]
    rows = ([title, *(f"{each[title]:.3f}" for each in found)] for title in found[0])
    tables = Tables(table(["Ranked from", *(SUBJECTS[x].title for x in PHOTO_SUBJECTS)], rows))
    print(tables)
    if half == "pool":
        publish("prediction-tables", tables)


if __name__ == "__main__":
    main()
