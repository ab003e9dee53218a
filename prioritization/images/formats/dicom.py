"""DICOM images, as a viewer first shows them. No message quotes a file: it may name a patient."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pydicom
from pydicom import filereader, pixels, uid

from prioritization.archives.limits import Limits, check_totals
from prioritization.errors import InputError
from prioritization.images.depth import Range, Samples
from prioritization.images.formats import dicom_codecs
from prioritization.images.formats.pages import Contents, Page
from prioritization.images.pixel_limits import check_not_a_bomb, check_pages, check_pixel_count

_PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_UNCOMPRESS = "Export it uncompressed, or as PNG."

dicom_codecs.register()


class DicomFile:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._bytes, self._limits = len(data), limits
        with _quoting_nothing():
            _check_unpacked_size(data, limits)
            self._file = file = pydicom.dcmread(io.BytesIO(data), force=True)
            if "TransferSyntaxUID" not in file.file_meta:  # as older devices write it
                is_implicit = file.original_encoding[0]
                syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
                file.file_meta.TransferSyntaxUID = syntax
            if not any(name in file for name in _PIXEL_DATA):
                raise InputError(
                    "The DICOM file holds no image. It is an index or a report, or is cut short."
                )
            check_pixel_count(file.Columns, file.Rows, limits)
            check_not_a_bomb(file.Columns * file.Rows, len(data))

    def contents(self) -> Contents:
        file = self._file
        with _quoting_nothing():
            frames = max(1, int(file.get("NumberOfFrames") or 1))
            check_totals(frames, 0, self._limits)
            if frames > 1:
                bits = file.Rows * file.Columns * file.SamplesPerPixel * file.BitsAllocated
                check_pages(frames * bits // 8, self._bytes, self._limits)
            return Contents(frames, not self._window(0) and not self._stored_range())

    def page(self, index: int, at_least: int | None = None) -> Page:
        with _quoting_nothing():
            return Page(self._samples(index), (self._file.Columns, self._file.Rows))

    def _samples(self, index: int) -> Samples:
        file = self._file
        values = self._values(index)
        if file.PhotometricInterpretation == "PALETTE COLOR":
            colours = pixels.apply_color_lut(values, file)[..., :3]
            return Samples(colours, Range.of_bits(8 if colours.max() < 256 else 16))
        if values.ndim == 3:
            return Samples(values, self._stored_range(), most_bits=self._unsigned_bits())
        is_inverted = (
            file.PhotometricInterpretation == "MONOCHROME1"
            or file.get("PresentationLUTShape") == "INVERSE"
        )
        stated, view = self._stored_range(), self._of_frame(index, "FrameVOILUTSequence")
        rescale = self._of_frame(index, "PixelValueTransformationSequence")
        if stated_window := self._window(index):
            values, stated = pixels.apply_modality_lut(values, rescale), stated_window
            if view.get("VOILUTFunction") == "SIGMOID":
                centre, width = sum(stated) / 2, stated.white - stated.black
                values, stated = np.tanh(2 * (values - centre) / width), Range(-1, 1)
        elif view.get("VOILUTSequence"):
            rescaled = pixels.apply_modality_lut(values, rescale).astype(np.int32)
            values = pixels.apply_voi(rescaled, view)
            stated = Range.of_bits(view.VOILUTSequence[0].LUTDescriptor[2])
        return Samples(values, stated, is_inverted=is_inverted, most_bits=self._unsigned_bits())

    def _values(self, index: int) -> np.ndarray:
        syntax = self._file.file_meta.TransferSyntaxUID
        try:
            return pixels.pixel_array(self._file, index=index)
        except RuntimeError:  # No decoder is installed, or each has failed.
            name = syntax.name if syntax.keyword else "an unknown method"
            raise InputError(
                f"The DICOM image is compressed with {name}, and could not be unpacked. "
                f"{_UNCOMPRESS}"
            ) from None

    def _window(self, index: int) -> Range | None:
        """The first, if the file offers several."""
        view = self._of_frame(index, "FrameVOILUTSequence")
        stated = view.get("WindowCenter"), view.get("WindowWidth")
        if None in stated:
            return None
        centre, width = (float(np.ravel(each)[0]) for each in stated)
        return Range(centre - width / 2, centre + width / 2) if width > 0 else None

    def _stored_range(self) -> Range | None:
        """Above 8 bits a device may use far less than it states, as an MR scanner does."""
        bits = self._unsigned_bits()
        if bits == 1:  # a mask
            return Range(0, 1)
        return Range.of_bits(bits) if bits and bits <= 8 else None

    def _unsigned_bits(self) -> int | None:
        return None if self._file.get("PixelRepresentation") else self._file.get("BitsStored")

    def _of_frame(self, index: int, sequence: str) -> Any:
        """An enhanced file keeps its settings with each frame, or in a group for all of them."""
        own = self._file.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
        for group in (*own, *self._file.get("SharedFunctionalGroupsSequence", [])):
            if group.get(sequence):
                return group.get(sequence)[0]
        return self._file


def _check_unpacked_size(data: bytes, limits: Limits) -> None:
    """pydicom unpacks a deflated file whole, however large. These are its steps up to there."""
    file = io.BytesIO(data)
    filereader.read_preamble(file, force=True)
    meta = filereader._read_file_meta_info(file)
    filereader._read_command_set_elements(file)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        most = limits.max_file_bytes
        if len(zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), most + 1)) > most:
            raise InputError(f"The DICOM file unpacks to over {most:,} bytes. Scale it down.")


@contextmanager
def _quoting_nothing() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:
        raise InputError(
            "The DICOM file is damaged or cut short. Copy it again from its source."
        ) from None
