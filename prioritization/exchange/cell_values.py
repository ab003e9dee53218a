"""Reads a whole column as numbers or as dates, in the one convention that fits all of its cells."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache

from prioritization.errors import InputError


def _number_form(point: str, thousands: str) -> re.Pattern[str]:
    """A leading zero, as in 007, or more digits than a float holds, make it a code."""
    whole = rf"(?:0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}(?:[{thousands}\s'][0-9]{{3}}){{1,4}})"
    fraction = rf"[{point}][0-9]+"
    return re.compile(rf"[-+]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][-+][0-9]{{1,2}})?")


_NUMBER_FORMS = {".": _number_form(".", ","), ",": _number_form(",", ".")}
_TIME = re.compile(
    r"(?:T|,?\s+)[0-9]{1,2}:[0-9]{2}[0-9:.,]*\s*(?:[ap]m)?\s*(?:Z|UTC|GMT)?(?:[-+][0-9:]+)?$", re.I
)
# 1.2.10 is a version. A date with a short year has slashes, a month's name, or two digits a part.
_DATE_LIKE = re.compile(r".*(?:(?:19|20)[0-9]{2}|/|[A-Za-z]{3}).*|[0-9]{2}(?:[-.][0-9]{2}){2}")
_LONGEST_DATE = 20
_IN_ANY_ORDER = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",))
# Day 0 and the units in a day: a spreadsheet's days, and Unix time in seconds and milliseconds.
_COUNTS = ((date(1899, 12, 30), 1), (date(1970, 1, 1), 86_400), (date(1970, 1, 1), 86_400_000))
_LIKELY_DAYS = (date(1980, 1, 1), date(2080, 1, 1))


class Ambiguous(InputError):
    """Two conventions fit the column, and give different values."""


def numbers_of(texts: Sequence[str]) -> list[float] | None:
    """None unless all are numbers. A point is a decimal point unless a comma shows otherwise."""
    texts = [text.replace("\N{MINUS SIGN}", "-") for text in texts]
    points = [point for point, form in _NUMBER_FORMS.items() if all(map(form.fullmatch, texts))]
    if len(points) > 1 and any("," in text for text in texts):
        raise Ambiguous(
            "A comma in its numbers could mark thousands or decimals. Write them as 1234.5."
        )
    if not points:
        return None
    grouping = re.compile(r"[\s',]" if points[0] == "." else r"[\s'.]")
    return [float(grouping.sub("", text).replace(",", ".")) for text in texts]


def dates_of(texts: Sequence[str]) -> list[date] | None:
    """None unless all are dates. A time is dropped, so each keeps the day of its own time zone."""
    readings = set()
    for order in _ORDERS:
        read, days = cache(lambda text, order=order: _date(text, order)), []
        for text in texts:
            if (day := read(without_time(text))) is None:
                break
            days.append(day)
        else:
            readings.add(tuple(days))
    if len(readings) > 1:
        raise Ambiguous(
            "Its dates do not show the order of day, month and year. Write them as 2024-01-31."
        )
    return list(readings.pop()) if readings else None


def counted_dates(texts: Sequence[str]) -> list[date] | None:
    """None unless all are numbers that count the time up to a likely day, such as 45322."""
    if numbers := numbers_of(texts):
        for start, in_a_day in _COUNTS:
            first, last = ((day - start).days * in_a_day for day in _LIKELY_DAYS)
            if first <= min(numbers) and max(numbers) < last:
                return [start + timedelta(number // in_a_day) for number in numbers]
    return None


def without_time(text: str) -> str:
    return _TIME.sub("", text)


def _date(text: str, order: tuple[str, ...]) -> date | None:
    if len(text) > _LONGEST_DATE or not _DATE_LIKE.fullmatch(text):
        return None
    text = re.sub("^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})$", r"\1 \2 \3", text)
    parts = " ".join(re.findall(r"[^-/.:,\s]+", text))
    for form in (*_IN_ANY_ORDER, *order):
        with suppress(ValueError):
            if (day := datetime.strptime(parts, form).date()).year >= 1000:
                return day
    return None
