"""Finds the characters that show as nothing or as another, and so disguise a name."""

import re

# Unicode's default ignorable code points, and a few controls and blanks that it leaves out.
_INVISIBLE = (
    "\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffc"
    "\U0001bca0-\U0001bca3\U0001d159\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_INDIC = "\u0900-\u0dff"
# Arabic and the scripts of South and Southeast Asia, less the invisible characters among them.
_JOINING = (
    "\u0620-\u109f\u1700-\u17b3\u17b6-\u180a\u1810-\u1cff\ua800-\uabff\ufb50-\ufdff\ufe70-\ufefc"
    "\U00010a00-\U00011fff\U0001e900-\U0001e95f"
)
_EMOJI = (
    "\xa9\xae\u203c\u2049\u2122-\u27ff\u2900-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
)
_IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

# Where one of them changes how its neighbours are drawn, or divides words.
_NEEDED = "|".join(
    (
        f"(?<=[\\w{_JOINING}])[\u200b-\u200d](?=[{_JOINING}])",
        f"(?<=[{_JOINING}])\u200d",
        f"(?<=[{_INDIC}])\u200c",
        "(?<=[\u1820-\u18aa])[\u180b-\u180f]",  # Mongolian letter forms
        f"(?<=[{_IDEOGRAPHS}])[\ufe00-\ufe02\U000e0100-\U000e01ef]",
        f"(?<=[{_EMOJI}])(?:\ufe0f?\u200d(?=[{_EMOJI}])|[\ufe0e\ufe0f])",
        "(?<=[0-9#*])\ufe0f(?=\u20e3)",  # keycaps
        "(?<=\U0001f3f4)[\U000e0020-\U000e007e]+\U000e007f",  # the flags of regions
    )
)
_FOUND = re.compile(f"(?P<needed>{_NEEDED})|[{_INVISIBLE}]")

# Cyrillic and Greek letters that are drawn as Latin ones are.
_TWINS = (
    "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443\u03bf"
    "\u0410\u0412\u0421\u0415\u041d\u0406\u0408\u041a\u041c\u041e\u0420\u0405\u0422\u0425"
    "\u0391\u0392\u0395\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a7\u03a5\u0396"
)
_AS_LATIN = str.maketrans(_TWINS, "aceijopsxyo" + "ABCEHIJKMOPSTX" + "ABEHIKMNOPTXYZ")
_WORD = re.compile(r"[^\W\d_]+")


def first_invisible(text: str) -> str | None:
    return next((each[0] for each in _FOUND.finditer(text) if not each["needed"]), None)


def visible(text: str) -> str:
    """Without the invisible characters that its script does not need."""
    return _FOUND.sub(lambda each: each["needed"] or "", text)


def as_seen(text: str) -> str:
    """Equal for names that a page shows alike, where a run of spaces is one.

    A word made only of twins stays apart from the Latin one: a model may tell alphabets apart.
    """
    if text.isascii() and text.isprintable():  # A new class is compared with thousands.
        return " ".join(text.split())
    text = " ".join(visible(text).split())
    return _WORD.sub(lambda x: x[0].translate(_AS_LATIN) if x[0].strip(_TWINS) else x[0], text)
