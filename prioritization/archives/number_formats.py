"""The text that a spreadsheet shows for a cell, where its format can make it a name."""

import re
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache

# Quoted or escaped text, padding, a colour or locale, or any one character.
_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|.', re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_SYSTEM_DATE = "mm-dd-yy"  # Each computer shows it in its own way.


def formatted(value: object, number_format: str) -> str | None:
    """1 under `000` is 001. None where the plain value serves, or the format would round it."""
    tokens = _tokens(number_format)
    if isinstance(value, datetime):
        return _date(value, number_format, tokens)
    if isinstance(value, str):
        return _around(value, tokens, "@")
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e15:
        return None
    number = Decimal(f"{value:.15g}") * (100 if "%" in tokens else 1)
    plain = f"{number.normalize():f}"
    return _around(plain, tokens, "general") or _number(plain, tokens)


@lru_cache(maxsize=256)
def _tokens(number_format: str) -> tuple[str, ...]:
    """Those of the first section, which is for positive numbers."""
    tokens = [*_TOKEN.findall(number_format[:255]), ";"]
    return tuple(token for token in tokens[: tokens.index(";")] if token[0] not in "_*[")


def _literal(token: str) -> str:
    return token[1:] if token[0] == "\\" else token.strip('"')


def _around(text: str, tokens: tuple[str, ...], placeholder: str) -> str | None:
    if placeholder not in map(str.lower, tokens):
        return None
    return "".join(text if token.lower() == placeholder else _literal(token) for token in tokens)


def _number(plain: str, tokens: tuple[str, ...]) -> str | None:
    # Thousands are separated as the reader's country does, so that is no part of a name.
    if not set(tokens) & set(_DIGITS) or set(tokens) & {",", "/", "E", "e"}:
        return None
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, _, fraction = plain.partition(".")
    before, extra = _filled(whole[::-1], tokens[:point][::-1])
    after, rounded_off = _filled(fraction, tokens[point + 1 :])
    places = [at for at, token in enumerate(tokens[:point]) if token in _DIGITS]
    if rounded_off or not places:
        return None
    before.reverse()
    before[places[0]] = extra[::-1] + before[places[0]]
    return "".join([*before, *tokens[point : point + 1], *after])


def _filled(digits: str, tokens: tuple[str, ...]) -> tuple[list[str], str]:
    """The text of each token, outwards from the point, and the digits that found no place."""
    rest = iter(digits)
    parts = [
        next(rest, "0" if token == "0" else "") if token in _DIGITS else _literal(token)
        for token in tokens
    ]
    return parts, "".join(rest)


def _date(value: datetime, number_format: str, tokens: tuple[str, ...]) -> str | None:
    if value.time() != time():
        return None
    pattern = "".join(map(_literal, tokens)).lower()
    if number_format == _SYSTEM_DATE or not re.fullmatch(r"[ymd\W_]+", pattern):
        return value.date().isoformat()
    parts = {"yyyy": f"{value:%Y}", "yy": f"{value:%y}", "d": str(value.day), "dd": f"{value:%d}"}
    parts |= {"m": str(value.month), "mm": f"{value:%m}", "mmm": f"{value:%b}"}
    parts |= {"mmmm": f"{value:%B}"}
    return re.sub(r"y+|m+|d+", lambda match: parts.get(match[0], match[0]), pattern)
