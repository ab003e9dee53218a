"""What lies behind a sign, and what falls in front of it, in each weather."""

import functools
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageOps

VARIANTS = 12
_SIDE = 256

Tint = tuple[float, float, float]


class Weather(NamedTuple):
    sky: tuple[str, str]  # at the top, and at the horizon
    hills: str
    ground: str
    trees: str
    road: str
    light: Tint  # on the sign
    haze: float = 0


WEATHERS = {
    "sun": Weather(
        ("#3d8be0", "#d6ecfa"), "#86b0b8", "#7fb04c", "#2f7040", "#70737a", (1, 1, 0.97)
    ),
    "rain": Weather(
        ("#566474", "#b4bec6"), "#74858c", "#4f7048", "#2c4a3a", "#454b55", (0.8, 0.83, 0.88), 0.1
    ),
    "fog": Weather(
        ("#b9c2c9", "#e2e6e7"), "#cdd4d6", "#a3b3a0", "#98aaa2", "#a4a8ad", (0.9, 0.9, 0.9), 0.35
    ),
    "snow": Weather(
        ("#8fa9c6", "#e6edf5"), "#c5d3e3", "#f3f6fa", "#48665f", "#a9b1bd", (0.92, 0.95, 1), 0.08
    ),
    "night": Weather(
        ("#060a20", "#2b2f5e"), "#151a38", "#0f1a1e", "#091014", "#24242e", (0.8, 0.62, 0.36)
    ),
}


@functools.cache
def landscape(weather: str, variant: int, side: int) -> Image.Image:
    """Slightly out of focus, as behind something near."""
    colours, chance = WEATHERS[weather], Random(f"{weather} {variant}")
    image = ImageOps.colorize(Image.linear_gradient("L"), *colours.sky, whitepoint=165)
    pen, between = ImageDraw.Draw(image, "RGBA"), chance.uniform
    horizon = between(150, 175)
    for _ in range(0 if weather == "night" else 9):
        x, y = between(0, _SIDE), between(10, 110)
        pen.ellipse((x - 34, y - 7, x + 34, y + 7), "#ffffff48")
    for x in range(0, _SIDE + 1, 64):
        width, height = between(50, 90), between(12, 44)
        pen.ellipse((x - width, horizon - height, x + width, horizon + height), colours.hills)
    pen.rectangle((0, horizon, _SIDE, _SIDE), colours.ground)
    far, near = between(30, 110), between(-40, 40)
    pen.polygon([(far, horizon), (near + 85, _SIDE), (near - 85, _SIDE)], colours.road)
    pen.line([(far, horizon), (near, _SIDE)], "#ffffff90", 2)
    for _ in range(9):
        x, height = far + chance.choice([-1, 1, 1]) * between(35, 170), between(22, 75)
        foot = horizon + height / 7
        pen.line([(x, foot), (x, foot - height / 2)], colours.trees, 3)
        if variant % 2:
            pen.circle((x, foot - height * 0.6), height * 0.36, colours.trees)
        else:
            skirt = [(x + way * height / 3.5, foot - 6) for way in (-1, 1)]
            pen.polygon([(x, foot - height), *skirt], colours.trees)
    for _ in range(14 if weather == "night" else 0):
        lamp = between(0, _SIDE), horizon + between(-45, 8)
        colour, radius = chance.choice(["#ffc45e", "#ffc45e", "#fff3d6", "#ff6a4d"]), between(2, 5)
        pen.circle(lamp, radius * 2.4, f"{colour}28")
        pen.circle(lamp, radius, f"{colour}d0")
    blurred = image.filter(ImageFilter.GaussianBlur(1.5))
    return blurred.resize((side, side), Image.Resampling.BILINEAR)


@functools.cache
def precipitation(weather: str, variant: int, side: int) -> Image.Image:
    """How much each pixel is whitened, from 0 to 255."""
    mask = Image.new("L", (2 * _SIDE, 2 * _SIDE))
    pen, between = ImageDraw.Draw(mask), Random(variant).uniform
    for _ in range(170):
        x, y = between(0, mask.width), between(-30, mask.height)
        if weather == "rain":
            pen.line([(x, y), (x - 8, y + between(25, 50))], int(between(50, 130)), 2)
        elif weather == "snow":
            pen.circle((x, y), between(1.5, 5.5), int(between(150, 250)))
    return mask.resize((side, side), Image.Resampling.BILINEAR)
