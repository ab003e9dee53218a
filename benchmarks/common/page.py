"""Puts generated Markdown between a page's markers, and leaves the prose around them alone."""

from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).resolve().parents[2] / "docs" / "benchmarks.md"


class Tables(NamedTuple):
    """A benchmark's Markdown. Only the summary goes on the page, which must stay short."""

    summary: str = ""
    details: str = ""

    def __str__(self) -> str:
        return "\n\n".join(text for text in self if text)


def publish(part: str, tables: Tables) -> None:
    if tables.summary:
        PAGE.write_text(with_part(PAGE.read_text("utf-8"), part, tables.summary), "utf-8")


def with_part(page: str, part: str, text: str) -> str:
    start, end = f"<!-- generated: {part} -->", f"<!-- end: {part} -->"
    before, found, rest = page.partition(start)
    _, closed, after = rest.partition(end)
    if not found or not closed:
        raise ValueError(f"The page has no place for {part}. Put back the lines {start} and {end}.")
    return f"{before}{start}\n{text}\n{end}{after}"
