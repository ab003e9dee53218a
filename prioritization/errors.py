class InputError(ValueError):
    """Something that a user supplied cannot be used. The message names the cause and the fix."""


def encoding_hint(name: str) -> str:
    """What to add to a message about a name that matches nothing. Only ASCII cannot be misread."""
    if name.isascii():
        return ""
    return " If a name looks garbled, the likely cause is its encoding: save the file as UTF-8."
