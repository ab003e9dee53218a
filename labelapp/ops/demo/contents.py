"""What a demo uploads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prioritization.classifiers.spec import Spec


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


@dataclass(frozen=True)
class Story:
    """The work that has been done already when a visitor arrives."""

    second_version: Upload
    truth: Sequence[int]  # each image's class, by the number that is its file's name


@dataclass(frozen=True)
class Demo:
    name: str
    classes: Mapping[str, str]  # with their descriptions
    spec: Spec
    model: Upload
    pool: Upload
    story: Story | None = None
