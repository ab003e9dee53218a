import io
from datetime import date

import openpyxl

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.archives.sources import file_source
from prioritization.archives.tables import sheet_records

CELLS = [
    (1, "000", "001"),
    (1234, "000", "1234"),
    (0, "00", "00"),
    (7, '"IMG_"0000".jpg"', "IMG_0007.jpg"),
    (7, r"000\.\j\p\g", "007.jpg"),
    (1203, "000-00", "012-03"),
    (7, "[$-409]000_);[Red]\\(000\\)", "007"),
    (7, 'General" mm"', "7 mm"),
    (1, "0.0", "1.0"),
    (0.07, "0%", "7%"),
    ("a", '@".png"', "a.png"),
    ("001", "@", "001"),
    (date(2024, 1, 5), "yyyymmdd", "20240105"),
    (date(2024, 1, 5), "mm-dd-yy", "2024-01-05"),
    # These would lose digits, or differ between countries.
    (1.5, "0", "1.5"),
    (20240105123456, "0.00E+00", "20240105123456"),
    (1234, "#,##0", "1234"),
    (20240105123456, "General", "20240105123456"),
]


def test_a_cell_is_read_as_it_is_shown():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for column, (value, number_format, _) in enumerate(CELLS, start=2):
        book.active.cell(1, column, value).number_format = number_format
    book.save(file)
    with file_source(file, "book", DEFAULT_LIMITS) as source:
        assert sheet_records(source.members) == {"Sheet": [(1, ["", *(c[2] for c in CELLS)])]}
