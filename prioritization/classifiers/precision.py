"""The precisions that scoring can run in. It loads no torch."""

from typing import Final

FULL: Final = "full"  # float32
HALF: Final = "half"  # float16, with close calls and overflows computed again in float32
PRECISIONS: Final = (FULL, HALF)
