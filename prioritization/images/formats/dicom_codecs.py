"""A pydicom plugin for lossless JPEG and JPEG-LS, in which many scanners store grey images."""

from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder

_DECODERS: dict[str, Any] = {
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_decode,
    uid.JPEGLossless: imagecodecs.jpeg8_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
}


def register() -> None:
    for syntax in _DECODERS:
        get_decoder(syntax).add_plugin("imagecodecs", (__name__, "decode_frame"))


def is_available(syntax: str) -> bool:
    return syntax in _DECODERS


def decode_frame(frame: bytes, runner: Any) -> bytes:
    # Decoding into this array refuses a frame of another size than the one that was checked.
    grey = np.empty((runner.rows, runner.columns), f"<u{runner.bits_allocated // 8}")
    _DECODERS[runner.transfer_syntax](frame, out=grey)
    return grey.tobytes()
