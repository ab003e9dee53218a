"""Find a table's header, and the column that names files of the pool."""

from collections.abc import Iterable
from typing import NamedTuple

from prioritization.archives.tables import Record, heading_columns
from prioritization.classnames import distinct_names, whole_number
from prioritization.exchange.file_index import IMAGE_ENDING, NO_FILE, FileIndex
from prioritization.exchange.mapping import shown
from prioritization.exchange.row_limit import ROWS_BEFORE_HEADER
from prioritization.exchange.rows import Target
from prioritization.exchange.spreadsheet import from_text

SAMPLE_ROWS = 1000
# Headings without case, spaces or punctuation. A later group counts only if no earlier one is used.
FILE_HEADINGS = (
    {"filename", "file", "filepath", "path", "imagepath", "imagename", "imagefile", "fname"},
    {"image", "img", "imgpath", "imgname", "imagefilename", "imageurl", "url"},
    {"imageid", "imgid", "id", "index", "name"},
)


class Layout(NamedTuple):
    first_row: int
    header: list[str] | None
    columns: list[list[str]]  # the first cells of each
    file_columns: list[int]  # several if they disagree, the likeliest first

    @property
    def headings(self) -> list[str]:
        """A name of its own for each column."""
        given = map(shown, self.header or [""] * len(self.columns))
        return distinct_names([name or f"Column {at}" for at, name in enumerate(given, start=1)])


def layout_by_headings(
    records: list[Record], files: FileIndex, beside: Iterable[set[str]]
) -> Layout | None:
    """The header is a row with a file heading, and one of the headings `beside` it."""
    for at, (number, cells) in enumerate(records[:ROWS_BEFORE_HEADER]):
        if heading_columns(cells, FILE_HEADINGS) and (others := heading_columns(cells, beside)):
            columns = _columns(records[at + 1 :], len(cells))
            return Layout(number + 1, cells, columns, _file_columns(cells, columns, files, others))
    return None


def layout_by_content(records: list[Record], target: Target) -> Layout | None:
    """The header, if there is one, is above the first row that names an image."""
    wide = [at for at, (_, cells) in enumerate(records[:ROWS_BEFORE_HEADER]) if len(cells) > 1]
    if not wide:
        return None
    top = None
    for at in wide:
        cells = records[at][1]
        has_image = any(IMAGE_ENDING.search(cell.strip()) for cell in cells)
        if not has_image and heading_columns(cells, FILE_HEADINGS):
            top = at
            break
        if has_image or _finds_files(cells, target.files):
            break
        if _could_be_header(cells, records[at + 1 :], target):
            top = at
    number, cells = records[wide[0] if top is None else top]
    header = None if top is None else cells
    columns = _columns(records[wide[0] if top is None else top + 1 :], len(cells))
    found = _file_columns(header or [], columns, target.files, [])
    return Layout(number + (top is not None), header, columns, found) if found else None


def _could_be_header(cells: list[str], below: list[Record], target: Target) -> bool:
    """It is not a row about a file that the pool lacks. A heading may be a class, above 0 and 1."""
    if any(whole_number(cell) is not None for cell in cells):
        return False
    return not any(
        target.is_name(cell) and any(target.is_name(row[at]) for _, row in below if row[at:])
        for at, cell in enumerate(cells[:10])
    ) and len(cells) >= max((len(row) for _, row in below[:3]), default=0)


def _columns(records: list[Record], width: int) -> list[list[str]]:
    return [[row[at] if at < len(row) else "" for _, row in records] for at in range(width)]


def _finds_files(cells: list[str], files: FileIndex) -> bool:
    return bool((files.positions(list(map(from_text, cells))) != NO_FILE).any())


def _file_columns(
    header: list[str], columns: list[list[str]], files: FileIndex, taken: list[int]
) -> list[int]:
    """Of several, such as `id` and `name`, the one that finds files and that none contradicts."""
    headed = heading_columns(header, FILE_HEADINGS)
    others = [at for at in range(len(columns)) if at not in taken]
    imaged = [at for at in others if any(IMAGE_ENDING.search(x.strip()) for x in columns[at])]
    is_plain = bool(heading_columns(header, FILE_HEADINGS[:-1]))  # An id may be anything.
    candidates = headed if is_plain else list(dict.fromkeys([*imaged, *headed]))
    if len(candidates) == 1:
        return candidates
    # Labels such as 1 and 2 can match files too, but they repeat.
    unique = [at for at in others if len(set(columns[at])) > len(columns[at]) / 2]
    useful = [at for at in candidates or unique if _finds_files(columns[at], files)]
    if not header and not candidates:
        return useful[:1]
    if len(useful) < 2:
        return useful or candidates[:1]
    found = {
        at: [set(files.candidates(cell)) for cell in columns[at][:ROWS_BEFORE_HEADER]]
        for at in useful
    }
    for at in useful:
        pairs = (pair for other in useful for pair in zip(found[at], found[other], strict=True))
        if all(own <= theirs and bool(own) == bool(theirs) for own, theirs in pairs):
            return [at]
    return useful
