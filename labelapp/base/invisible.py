"""Finds the characters that show as nothing, and so let one name pass for another."""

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


def first_invisible(text: str) -> str | None:
    return next((each[0] for each in _FOUND.finditer(text) if not each["needed"]), None)


def visible(text: str) -> str:
    """Without the invisible characters that its script does not need."""
    return _FOUND.sub(lambda each: each["needed"] or "", text)


def as_seen(text: str) -> str:
    """Equal for names that a page shows alike, where a run of spaces is one."""
    return " ".join(visible(text).split())
