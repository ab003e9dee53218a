"""What no route takes, whatever its fields: too much JSON, or text that cannot be stored."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.datastructures import MultiValueDict
from ninja.parser import Parser

from labelapp.base import request_state
from prioritization.characters import UNSTORABLE
from prioritization.errors import InputError

SMALL_BODY_BYTES = 2**17  # the most JSON that is parsed before the caller's role is known
MAX_JSON_VALUES = 100_000
MAX_JSON_KEYS = 2000  # of one object
MAX_JSON_DEPTH = 20
MAX_JSON_TEXT = 100_000


class TooLarge(InputError):
    def __init__(self, most_bytes: int) -> None:
        super().__init__(f"This call takes up to {most_bytes:,} bytes, not counting files.")


class LimitedParser(Parser):
    """For the API. It runs after authentication, and before the fields are validated."""

    def parse_body(self, request: HttpRequest) -> Any:
        if len(request.body) > SMALL_BODY_BYTES and not request_state.current().role_is_checked:
            raise TooLarge(SMALL_BODY_BYTES)
        # Parsed, a long list takes thirty times the room. The margin is for commas inside texts.
        if sum(map(request.body.count, (b",", b"[", b"{"))) > 5 * MAX_JSON_VALUES:
            raise _too_many_values()
        document = json.loads(request.body)
        _check_json(document)
        return document

    def parse_querydict(
        self, data: MultiValueDict, list_fields: list[str], request: HttpRequest
    ) -> dict[str, Any]:
        _check_fields(data)
        return super().parse_querydict(data, list_fields, request)


class InputLimitsMiddleware:
    """For every address, and for the pages' forms."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self._get_response(request)

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        is_api = request.path.startswith("/api/")
        try:
            _check_texts([request.path])
            _check_fields(request.GET)
            if not is_api:  # whose forms wait for the role check
                _check_fields(request.POST)
        except InputError as error:
            if is_api:
                return JsonResponse({"detail": str(error)}, status=400)
            return HttpResponse(str(error), "text/plain; charset=utf-8", status=400)
        return None


def _check_json(document: Any) -> None:
    level, count = [document], 0
    for _ in range(MAX_JSON_DEPTH + 1):
        if (count := count + len(level)) > MAX_JSON_VALUES:
            raise _too_many_values()
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                if len(value) > MAX_JSON_KEYS:
                    raise InputError(f"A JSON object can have at most {MAX_JSON_KEYS:,} keys.")
                # A label is only looked up. If it is no class, the rest of its batch is stored.
                looked_up = "label" if isinstance(value.get("label"), str) else None
                inner += [*value, *(each for key, each in value.items() if key != looked_up)]
            elif isinstance(value, list):
                inner += value
            elif isinstance(value, str) and len(value) > MAX_JSON_TEXT:
                raise InputError(f"A text can have at most {MAX_JSON_TEXT:,} characters.")
        _check_texts(level)
        if not (level := inner):
            return
    raise InputError(f"JSON can be nested at most {MAX_JSON_DEPTH} deep.")


def _too_many_values() -> InputError:
    return InputError(f"A body can hold at most {MAX_JSON_VALUES:,} values. Send fewer at a time.")


def _check_fields(fields: MultiValueDict) -> None:
    for name, values in fields.lists():
        _check_texts([name, *values])


def _check_texts(values: Iterable[object]) -> None:
    for value in values:
        if isinstance(value, str) and UNSTORABLE.search(value):
            raise InputError(
                f"{value[:40]!r} holds a control character that cannot be stored: a NUL, or half "
                "of a surrogate pair. Take it out."
            )
