"""The slightly changed views of an image that probes show to the model."""

from typing import Final, Literal, NamedTuple

Family = Literal["shifted", "mirrored", "smoothed"]


class View(NamedTuple):
    family: Family
    right: int  # steps: a pixel on small images, seven at 224
    down: int


# Whole-pixel shifts and mirrors keep an image as sharp as the training images were, which is what
# exposes natural errors. The median undoes attacks. Blur, zoom and rotation did worse at both.
# Their places are stored: add to them, and never reorder.
VIEWS: Final = (
    View("shifted", 1, 1),
    View("mirrored", -1, -1),
    View("smoothed", -1, 1),
    View("shifted", -1, 0),
    View("shifted", 0, -1),
    View("mirrored", 0, 0),
    View("mirrored", 1, 2),
    View("mirrored", 2, -1),
)
FOR_EVERY_IMAGE: Final = 2
# More views repay their cost only where images are small. Most only settle close calls.
SMALL_PIXELS: Final = 64 * 64
FOR_SMALL_IMAGES: Final = 1
UNSURE_BELOW: Final = 0.99
