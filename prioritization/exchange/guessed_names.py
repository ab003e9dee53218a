"""Warn of an archive whose names may have been read in the wrong encoding."""

from collections.abc import Sequence

from prioritization.archives.members import Listing
from prioritization.archives.sources import Source
from prioritization.classnames import indexed, is_class_name


def encoding_warning(source: Source, classes: Sequence[str]) -> str | None:
    """None if no guess was needed, or a folder that is named after a class bears it out."""
    members, classes = source.members, indexed(classes)
    if not isinstance(members, Listing) or not members.guessed_encoding:
        return None
    example = None
    for name in (member.name for member in members if not member.name.isascii()):
        example = example or name
        if any(not part.isascii() and is_class_name(part, classes) for part in name.split("/")):
            return None
    return example and (
        "The zip does not state the encoding of its names. They were read as "
        f"{members.guessed_encoding}, which gives {example!r}. If that is garbled, or labels do "
        "not match, upload the folder itself, or zip it again with UTF-8 names."
    )
