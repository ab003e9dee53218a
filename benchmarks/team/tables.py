from collections.abc import Iterable, Sequence


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    print(flush=True)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"
