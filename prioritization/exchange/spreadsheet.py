"""Keep users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

# Full-width signs start formulas in some locales, and white space can hide a sign. Leading
# apostrophes count too, so that `from_text` can tell ours from the text's own.
_RISKY = re.compile(r"'*[=+\-@\uff1d\uff0b\uff0d\uff20\s]")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if it starts like a formula."""
    return "'" + cell if _RISKY.match(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
