"""Keeps a form from undoing what someone else saved while it was open.

Through `{% seen %}`, a form sends a digest of each value that its page showed. If one has changed
since, the sender sees both versions and chooses. A post without the digests is saved as it is.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from django.http import HttpRequest

from labelapp.base.digests import digest_of
from labelapp.web.questions import Question

SEEN = "seen_values"
_ANSWER = "answer"


@dataclass(frozen=True)
class Edit:
    """One shared value, in the words in which people read it."""

    name: str  # as given to `{% seen %}`
    label: str
    now: str
    mine: str  # what it would be after this post
    thumbnail_url: str = ""


def seen_value(request: HttpRequest, shown: Mapping[str, str]) -> str:
    """A refused form keeps its digests, as it also keeps what was typed."""
    earlier = _seen(request)
    return urlencode({name: earlier.get(name, _digest(text)) for name, text in shown.items()})


def edits_to_save(request: HttpRequest, edits: Sequence[Edit], *, back: str) -> set[str]:
    """The names of those to save. Read `now`, call this and save under one `lock_project`."""
    seen = _seen(request)
    differing = [each for each in edits if each.name in seen and each.mine != each.now]
    changed = [each for each in differing if seen[each.name] != _digest(each.now)]
    # An answer holds only for the values that were asked about.
    asked = _digest(json.dumps([(each.name, each.now) for each in changed]))
    if changed and request.POST.get(_ANSWER) != asked:
        context = {
            "changed": [(each, _digest(each.mine) != seen[each.name]) for each in changed],
            "others": [each for each in differing if seen[each.name] == _digest(each.now)],
            "asked": asked,
            "back": back,
        }
        raise Question("questions/conflict.html", context, _ANSWER, status=409)
    kept = {each.name for each in changed if request.POST.get(f"{_ANSWER}-{each.name}") != "mine"}
    return {each.name for each in edits} - kept


def seen_names(request: HttpRequest) -> set[str]:
    """Of the values that the form's page showed."""
    return set(_seen(request))


def _seen(request: HttpRequest) -> dict[str, str]:
    return dict(parse_qsl(request.POST.get(SEEN, "")))


def _digest(text: str) -> str:
    return digest_of(text)[:16]
