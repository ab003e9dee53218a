"""Lays a transparent image over a background against which it can be seen."""

from PIL import Image, ImageChops, ImageStat

_LIGHT = 200  # the grey level from which a pixel is hard to see on white
_MOST_DARK = 0.1  # of the drawing's area, or of the clear area if that is less


def made_opaque(image: Image.Image) -> Image.Image:
    drawing = image.convert("RGBA")
    background = Image.new("RGBA", image.size, "black" if is_lost_on_white(drawing) else "white")
    return Image.alpha_composite(background, drawing)


def is_lost_on_white(drawing: Image.Image) -> bool:
    """For RGBA. A white page with text on it and clear corners is not."""
    alpha = drawing.getchannel("A")
    is_dark = drawing.convert("L").point([255] * _LIGHT + [0] * (256 - _LIGHT))
    [drawn], [dark] = (ImageStat.Stat(x).mean for x in (alpha, ImageChops.darker(alpha, is_dark)))
    return dark < _MOST_DARK * min(drawn, 255 - drawn)
