"""Words that tell a set of images from the rest of its pool, by an image-text encoder's vectors."""

import numpy as np

_LOOKS = (
    "dark, overexposed, blurred, noisy, faded, black and white, close-up, far away, cluttered, "
    "upside down, shadow, glare, text, watermark, drawing, screenshot, outdoors, indoors, night, "
    "snow, rain, fog, red, orange, yellow, green, blue, purple, pink, brown, black, white, grey, "
    "stripes, dots, checks, floral, crack, scratch, stain, rust, hole, crumpled, folded"
)
_THINGS = (
    "person, child, face, hand, crowd, dog, cat, bird, horse, cattle, fish, insect, reptile, "
    "flower, leaf, tree, grass, fruit, vegetable, meal, drink, car, truck, bus, bicycle, train, "
    "boat, aircraft, road, sign, building, sky, water, beach, mountain, field, furniture, bed, "
    "carpet, wooden floor, tiles, wall, shelf, hanger, box, bottle, bag, toy, tool, machine, "
    "screen, paper, metal, glass, leather, denim, wool, lace, shirt, t-shirt, sweater, jacket, "
    "dress, skirt, trousers, shorts, shoes, hat, glasses"
)
VOCABULARY = tuple(f"{_LOOKS}, {_THINGS}".split(", "))

_MOST_WORDS = 3
_LEAST_LEAD = 1.0  # over the pool, in its standard deviations


def telling_words(images: np.ndarray, pool: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Up to three rows of `words` that suit `images` clearly better than `pool`, the best first.

    All are unit vectors by row, and `pool` may be a sample.
    """
    own, usual = _preferences(images, words), _preferences(pool, words)
    gain = own.mean(axis=0) - usual.mean(axis=0)
    # A word that stands out must also suit them, or a rare shade of an absent thing would win.
    is_telling = (gain > _LEAST_LEAD * usual.std(axis=0)) & (own.mean(axis=0) > own.std())
    best = np.argsort(-gain, kind="stable")
    return best[is_telling[best]][:_MOST_WORDS]


def _preferences(images: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Some images are nearer to every word, which says nothing."""
    cosines = images @ words.T
    return cosines - cosines.mean(axis=1, keepdims=True)
