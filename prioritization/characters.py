import re

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def is_storable(text: str) -> bool:
    """PostgreSQL takes no NUL, and UTF-8 has no form for a lone surrogate."""
    return not _NOT_TEXT.search(text)
