"""How far people agree on the images that more than one of them answered."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def krippendorff_alpha(answers_by_image: Iterable[Sequence[Hashable]]) -> float | None:
    """Alpha for nominal data: 1 is full agreement, and 0 is what chance would give.

    Images with one answer are left out. None if the rest hold fewer than two different answers,
    since chance would then agree just as well.
    """
    overall: Counter[Hashable] = Counter()
    observed = 0.0
    for answers in answers_by_image:
        if len(answers) > 1:
            overall.update(answers)
            observed += _unlike_pairs(Counter(answers)) / (len(answers) - 1)
    if len(overall) < 2:
        return None
    return 1 - observed / (_unlike_pairs(overall) / (overall.total() - 1))


def _unlike_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
