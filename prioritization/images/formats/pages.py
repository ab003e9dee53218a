"""What every reader of an image file gives."""

from typing import NamedTuple, Protocol

from PIL import Image

from prioritization.images.depth import Samples


class Page(NamedTuple):
    content: Image.Image | Samples  # the first if it has 8 bits or fewer
    size: tuple[int, int]  # the width and height as stored, even if the content is reduced
    orientation: int = 1  # as in EXIF

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if 5 <= self.orientation <= 8 else self.size


class Contents(NamedTuple):
    pages: int = 1
    needs_range: bool = False  # It may have samples whose range it does not state.


class ImageFile(Protocol):
    def contents(self) -> Contents:
        """Without decoding anything."""

    def page(self, index: int, at_least: int | None = None) -> Page: ...
