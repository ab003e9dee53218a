from datetime import date, timedelta

import numpy as np
import pytest

from prioritization.exchange.binning import NO_VALUE, binned
from prioritization.exchange.metadata_tables import Cells


def column_of(cells, heading="x"):
    return binned(heading, *Cells.of(map(str, cells)))


def names_of(cells, heading="x"):
    column = column_of(cells, heading)
    return [column.values[code] for code in column.codes]


@pytest.mark.parametrize(
    "numbers",
    [
        np.random.default_rng(0).normal(20, 5, 300).round(2),
        np.random.default_rng(0).lognormal(-6, 2, 300),
        np.arange(-40, 60),
        np.append(np.zeros(900), np.linspace(1, 50, 40)),
    ],
)
def test_each_number_lies_in_the_range_that_names_it(numbers):
    column = column_of(numbers.tolist())
    assert column.kind == "number"
    assert 4 <= len(column.values) <= 6
    for number, name in zip(numbers, names_of(numbers.tolist()), strict=True):
        low = -np.inf if name.startswith("Under") else float(name.split()[0])
        high = np.inf if name.endswith("more") else float(name.split()[-1])
        assert low <= number < high


def test_ranges_have_round_ends_and_stray_words_and_missing_numbers_come_last():
    assert column_of([*range(600), "N/A", "", "#DIV/0!"]).values == [
        "Under 100",
        "100 to under 200",
        "200 to under 300",
        "300 to under 400",
        "400 to under 500",
        "500 or more",
        "#DIV/0!",
        NO_VALUE,
    ]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("wafer", [str(n) for n in range(100, 200)]),
        ("tileId", [str(n) for n in range(100, 200)]),
        ("x", [f"{n:03}" for n in range(200)]),
        ("x", [str(10**17 + n) for n in range(50)]),
        ("x", ["0.0", "0.33", "0.67", "1.0"]),
        ("x", ["1.2.10", "1.2.11", "1.3.12"]),
        ("region", ["EU", "NA"]),
        ("x", ["cam 9", "cam 10"]),
    ],
)
def test_ids_codes_and_a_few_numbers_stay_as_they_are_written(heading, cells):
    assert column_of(cells[::-1], heading).values == cells


def test_decimal_commas_give_the_same_ranges_as_points():
    plain = [f"{n * 37.3:.1f}" for n in range(60)]
    grouped = [f"{float(each):,}" for each in plain]
    german = [each.translate(str.maketrans(".,", ",.")) for each in grouped]
    assert names_of(german) == names_of(grouped) == names_of(plain)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%dT23:30:00-08:00", "%d/%m/%Y", "%m/%d/%y 4:05 PM", "%d.%m.%Y", "%b %d, %Y", "%Y%m%d"],
)
def test_dates_give_the_same_months_however_they_are_written(form):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(200)]
    assert names_of(day.strftime(form) for day in days) == [f"{day:%Y-%m}" for day in days]


@pytest.mark.parametrize(
    ("days", "first"), [(5, "2024-01-03"), (40, "Week of 2024-01-01"), (1000, "2024")]
)
def test_dates_are_binned_by_the_shortest_period_that_reads_well(days, first):
    assert column_of(date(2024, 1, 3) + timedelta(n) for n in range(days)).values[0] == first


@pytest.mark.parametrize("cells", [["01/02/2024", "03/02/2024"], ["1,234", "2,500"]])
def test_what_has_two_readings_stays_text_and_says_why(cells):
    column = column_of(cells)
    assert (column.kind, column.values) == ("text", cells)
    assert "Write them as" in column.doubt


@pytest.mark.parametrize(
    ("heading", "texts", "values"),
    [
        ("Capture date", ["45322", "45323.75"], ["2024-01-31", "2024-02-01"]),
        ("createdAt", ["1706700000", "1706790000"], ["2024-01-31", "2024-02-01"]),
        ("timestamp", ["1706700000000", "1706790000000"], ["2024-01-31", "2024-02-01"]),
        ("day", ["1", "2"], ["1", "2"]),
        ("exposure_time", ["45322", "45323"], ["45322", "45323"]),
    ],
)
def test_counts_of_days_or_seconds_are_dates_under_a_date_s_heading(heading, texts, values):
    assert binned(heading, texts, np.arange(2)).values == values
