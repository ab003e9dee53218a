"""The faces of the demo's road signs."""

import functools

from PIL import Image, ImageDraw, ImageFont, ImageOps

SIGNS = {
    "Stop": "A red octagon with the word STOP.",
    "Give way": "An empty triangle with a red border, pointing down.",
    "No entry": "A red disc with a white bar.",
    "Limit 30": "The number 30 in a red ring.",
    "Limit 70": "The number 70 in a red ring.",
    "Turn left": "A blue disc with an arrow that points left.",
    "Turn right": "A blue disc with an arrow that points right.",
    "Traffic lights": "A red triangle around a red, an amber and a green light.",
    "Danger": "A red triangle around an exclamation mark.",
    "Parking": "A blue square with the letter P.",
}

_RED, _BLUE, _WHITE, _BLACK = "#d81f2a", "#1259c3", "#fafaf6", "#17181c"
_SIDE, _MIDDLE = 512, 256


@functools.cache
def face(name: str, side: int) -> Image.Image:
    """RGBA, square, and clear around the sign."""
    return _drawn(name).resize((side, side), Image.Resampling.LANCZOS)


@functools.cache
def _drawn(name: str) -> Image.Image:
    image = Image.new("RGBA", (_SIDE, _SIDE))
    pen = ImageDraw.Draw(image)
    match name.split():
        case ["Stop"]:
            for radius, colour in (264, _WHITE), (246, _RED):
                pen.regular_polygon((_MIDDLE, _MIDDLE, radius), 8, fill=colour)
            _write(pen, "STOP", 156, _WHITE)
        case ["Give", "way"]:
            _triangle(pen)
            return ImageOps.flip(image)
        case ["No", "entry"]:
            _discs(pen, _RED)
            pen.rectangle((76, 212, 436, 300), _WHITE)
        case ["Limit", number]:
            _discs(pen, _RED)
            pen.circle((_MIDDLE, _MIDDLE), 178, _WHITE)
            _write(pen, number, 236, _BLACK)
        case ["Turn", direction]:
            _discs(pen, _BLUE)
            pen.rectangle((92, 220, 290, 292), _WHITE)
            pen.polygon([(270, 126), (440, 256), (270, 386)], _WHITE)
            return ImageOps.mirror(image) if direction == "left" else image
        case ["Traffic", "lights"]:
            _triangle(pen)
            for height, colour in (224, _RED), (298, "#f5b012"), (372, "#14964a"):
                pen.circle((_MIDDLE, height), 35, colour, _BLACK, 3)
        case ["Danger"]:
            _triangle(pen)
            pen.polygon([(229, 200), (283, 200), (270, 334), (242, 334)], _BLACK)
            pen.circle((_MIDDLE, 374), 25, _BLACK)
        case ["Parking"]:
            pen.rounded_rectangle((30, 30, 482, 482), 52, _BLUE, _WHITE, 14)
            _write(pen, "P", 400, _WHITE)
    return image


def _discs(pen: ImageDraw.ImageDraw, colour: str) -> None:
    pen.circle((_MIDDLE, _MIDDLE), 248, colour, _WHITE, 12)


def _triangle(pen: ImageDraw.ImageDraw) -> None:
    corners = [(256, 56), (482, 446), (30, 446)]
    pen.polygon(corners, _WHITE)
    for width, colour in (58, _WHITE), (46, _RED):
        pen.line([*corners, *corners[:2]], colour, width, "curve")


def _write(pen: ImageDraw.ImageDraw, text: str, size: int, colour: str) -> None:
    font, boldness = ImageFont.load_default(size), size // 28
    left, top, right, bottom = pen.textbbox((0, 0), text, font)
    corner = _MIDDLE - (left + right) / 2, _MIDDLE - (top + bottom) / 2
    pen.text(corner, text, colour, font, stroke_width=boldness)
