"""How many false bugs a second answer removes, and how many answers that costs.

Simulated annotators label the top of ResNet-20's ranking of the CIFAR-10 pool half. Each answer
is one of the image's real votes in CIFAR-10H (Peterson, Battleday, Griffiths and Russakovsky,
2019), drawn without replacement. A bug is false if the prediction is CIFAR-10's own label.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.common.data import classifier, data_folder, load_half
from prioritization.labels import UNLABELLED
from prioritization.loop import rank
from prioritization.ranking.methods import METHODS
from prioritization.signals.store import Signals
from prioritization.statistics.consensus import SecondAnswerPolicy, Unsettled, consensus

SUBJECT, METHOD = "cifar10_resnet20", "deepgini"
POLICIES = {
    "No second answer": SecondAnswerPolicy(),
    "10% of images": SecondAnswerPolicy(share=0.1),
    "50% of images": SecondAnswerPolicy(share=0.5),
    "Every claimed bug": SecondAnswerPolicy(every_bug=True),
    "Every image": SecondAnswerPolicy(share=1),
}
COLUMNS = {
    "seconds": "Second answers",
    "false": "False bugs",
    "true": "True bugs",
    "disputed": "Disputed",
    "false_reviewed": "False bugs after review",
    "true_reviewed": "True bugs after review",
}


def three_votes(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(images, 3) classes from (images, classes) vote counts: a first, a second and a review."""
    left, votes = counts.astype(np.int64), []
    for _ in range(3):
        drawn = rng.integers(left.sum(axis=1))
        votes.append((left.cumsum(axis=1) > drawn[:, None]).argmax(axis=1))
        left[np.arange(len(left)), votes[-1]] -= 1
    return np.stack(votes, axis=1)


def outcomes(
    policy: SecondAnswerPolicy,
    votes: np.ndarray,
    lots: np.ndarray,
    predicted: np.ndarray,
    truth: np.ndarray,
) -> Counter[str]:
    """One run's counts, by the keys of COLUMNS."""
    counts: Counter[str] = Counter()
    images = zip(votes.tolist(), lots.tolist(), predicted.tolist(), truth.tolist(), strict=True)
    for (first, second, review), lot, said, right in images:
        is_asked = policy.asks(claims_bug=first != said, lot=lot)
        answers = [first, second] if is_asked else [first]
        label = consensus(answers)
        is_disputed = label is Unsettled.DISPUTED
        kind = "false" if said == right else "true"
        counts["seconds"] += is_asked
        counts["disputed"] += is_disputed
        counts[kind] += not is_disputed and label != said
        counts[f"{kind}_reviewed"] += consensus(answers, [review] if is_disputed else []) != said
    return counts


def table(counts: np.ndarray, predicted: np.ndarray, truth: np.ndarray, runs: int) -> str:
    """Means over the runs. Every policy meets the same votes."""
    rng = np.random.default_rng(0)
    totals: dict[str, Counter[str]] = {name: Counter() for name in POLICIES}
    for _ in range(runs):
        votes, lots = three_votes(counts, rng), rng.random(len(counts))
        for name, policy in POLICIES.items():
            totals[name].update(outcomes(policy, votes, lots, predicted, truth))
    rows = [["Policy", *COLUMNS.values(), "Second answers per false bug removed"]]
    rows.append(["---"] * len(rows[0]))
    for name, total in totals.items():
        removed = totals["No second answer"]["false"] - total["false"]
        cost = f"{total['seconds'] / removed:.1f}" if removed else "-"
        rows.append([name, *(f"{total[key] / runs:.1f}" for key in COLUMNS), cost])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    from prioritization.signals.stages import run_stage

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=500, help="how many get a first answer")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    if min(options.images, options.runs) < 1:
        parser.error("--images and --runs must be at least 1")
    images, truth = load_half("cifar10", "pool")
    counts = np.load(data_folder() / "images" / "cifar10h_counts.npy")[-len(images) :]
    signals: Signals = {}
    for stage in METHODS[METHOD].stages:
        signals |= run_stage(stage, classifier(SUBJECT), images, signals)
    top = rank(METHOD, signals, np.full(len(images), UNLABELLED)).order[: options.images]
    predicted = signals["predicted"][top]
    print(
        f"The top {len(top):,} of {len(images):,} images by {METHODS[METHOD].title} hold "
        f"{(predicted != truth[top]).sum():,} true bugs. Means of {options.runs} runs:\n"
    )
    print(table(counts[top], predicted, truth[top], options.runs))


if __name__ == "__main__":
    main()
