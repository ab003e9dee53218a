from labelapp.base.invisible import first_invisible, visible
from prioritization.errors import InputError


class Conflict(InputError):
    """The request is well formed, but what it names is not in a state to allow it."""


class Archived(Exception):
    """A change to an archived project.

    Not a `Conflict`, which the desk takes as final: it keeps an unsent answer until the restore.
    """

    def __init__(self) -> None:
        super().__init__("This project is archived, and so read-only. An admin can restore it.")


def clean_name(name: str, what: str, max_length: int = 200) -> str:
    """For a name that someone chooses, and that others must be able to read and type."""
    name = clean_line(name, what, max_length)
    if not visible(name).strip():
        raise InputError(f"{what} cannot be empty, and this one has only invisible characters.")
    if hidden := first_invisible(name):
        raise InputError(
            f"{what} holds the invisible character U+{ord(hidden):04X}, and would look like "
            f"{visible(name)!r}. Type it again without that."
        )
    return name


def clean_line(name: str, what: str, max_length: int = 200) -> str:
    """For a name that exists already, such as a file's."""
    name = name.strip()
    if not name:
        raise InputError(f"{what} cannot be empty.")
    if len(name) > max_length:
        raise InputError(f"{what} is longer than {max_length} characters: {name[:40]}...")
    if any(ord(letter) < 32 or 0xD800 <= ord(letter) < 0xE000 for letter in name):
        raise InputError(f"{what} holds a control character: {name!r}")
    return name
