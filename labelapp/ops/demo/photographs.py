"""Drawn photographs of road signs. The same seed gives the same ones, at any size."""

import cmath
import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw

from labelapp.ops.demo.scenery import VARIANTS, WEATHERS, Tint, landscape, precipitation
from labelapp.ops.demo.signs import SIGNS, face

OVERGROWN_SHARE = 0.12
_LEAF = (1, 0.4 + 0.45j, -0.4 + 0.45j, -1, -0.4 - 0.45j, 0.4 - 0.45j)


class Camera(NamedTuple):
    tint: Tint
    tilt: float  # at most, in degrees
    sign_sizes: tuple[float, float]  # as shares of the picture's side


CAMERAS = {
    "dashcam": Camera((1.02, 1, 0.97), 5, (0.56, 0.7)),
    "helmet": Camera((0.96, 1, 1.04), 15, (0.56, 0.72)),
    "phone": Camera((1, 1, 1), 8, (0.66, 0.8)),
}


class Photograph(NamedTuple):
    sign: str
    weather: str
    camera: str
    image: Image.Image


def photographs(seed: str, count: int, side: int, weathers: Sequence[str]) -> Iterator[Photograph]:
    chance = Random(seed)
    for _ in range(count):
        sign, weather, camera = (chance.choice(list(x)) for x in (SIGNS, weathers, CAMERAS))
        yield Photograph(sign, weather, camera, _take(sign, weather, CAMERAS[camera], side, chance))


def _take(sign: str, weather: str, camera: Camera, side: int, chance: Random) -> Image.Image:
    between, colours = chance.uniform, WEATHERS[weather]
    wide = landscape(weather, chance.randrange(VARIANTS), side * 4 // 3)
    left, top = (round(between(0, wide.width - side)) for _ in "xy")
    image = wide.crop((left, top, left + side, top + side))

    x, y = side * between(0.45, 0.55), side * between(0.42, 0.5)
    angle, size = math.radians(between(-1, 1) * camera.tilt), between(*camera.sign_sizes)
    exposure = between(0.8, 1.08)
    light = [exposure * each for each in colours.light]
    post = [(x, y), (x + side * math.sin(angle), y + side * math.cos(angle))]
    ImageDraw.Draw(image).line(post, tuple(int(150 * each) for each in light), round(side / 24))
    plate = _placed(face(sign, side * 3 // 4), side, (x, y), angle, size, between(0.85, 1))
    lit = _tinted(plate.convert("RGB"), light)
    image.paste(lit, mask=plate)
    if chance.random() < OVERGROWN_SHARE:
        _add_branch(image, (x, y), size * side / 2, colours.trees, chance)

    haze = Image.new("RGB", image.size, colours.sky[1])
    image = Image.blend(image, haze, colours.haze * between(0.5, 1.4))
    image.paste("white", mask=precipitation(weather, chance.randrange(VARIANTS), side))
    return _tinted(image, camera.tint)


def _add_branch(
    image: Image.Image, centre: tuple[float, float], radius: float, colour: str, chance: Random
) -> None:
    """It hangs over the sign's edge, and leaves the middle readable."""
    pen, between = ImageDraw.Draw(image), chance.uniform
    direction = cmath.rect(radius, between(-math.pi - 0.3, 0.3))
    for _ in range(60):
        reach = between(0.62, 2.2)
        leaf = complex(*centre) + direction * complex(reach, between(-0.45, 0.45) * reach**0.5)
        along = cmath.rect(radius * between(0.13, 0.2), between(0, math.pi))
        corners = [leaf + along * each for each in _LEAF]
        shade = between(0.7, 1.4)
        fill = tuple(int(each * shade) for each in ImageColor.getrgb(colour))
        pen.polygon([(each.real, each.imag) for each in corners], fill)


def _placed(
    plate: Image.Image,
    side: int,
    centre: tuple[float, float],
    angle: float,
    size: float,
    squeeze: float,
) -> Image.Image:
    """In a clear picture of this side. A sign that is seen from one side is squeezed."""
    (x, y), scale, middle = centre, plate.width / (size * side), plate.width / 2
    a, b = scale / squeeze * math.cos(angle), -scale / squeeze * math.sin(angle)
    c, d = scale * math.sin(angle), scale * math.cos(angle)
    matrix = a, b, middle - a * x - b * y, c, d, middle - c * x - d * y
    return plate.transform((side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


def _tinted(image: Image.Image, tint: Sequence[float]) -> Image.Image:
    red, green, blue = tint
    return image.convert("RGB", (red, 0, 0, 0, 0, green, 0, 0, 0, 0, blue, 0))
