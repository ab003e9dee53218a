from dataclasses import dataclass

from prioritization.errors import InputError


@dataclass(frozen=True)
class Limits:
    """What one pool may hold. Sizes are counted after unpacking."""

    max_files: int = 2_000_000  # and rows of a label file
    max_pixels: int = 256_000_000  # of one image
    max_file_bytes: int = 256 * 2**20
    max_total_bytes: int = 256 * 2**30
    max_expansion: int = 200  # unpacked over packed size, once past max_file_bytes


DEFAULT_LIMITS = Limits()


def check_totals(files: int, total_bytes: int, limits: Limits) -> None:
    if files > limits.max_files:
        raise InputError(
            f"The pool has more than the limit of {limits.max_files:,} files. Split it."
        )
    if total_bytes > limits.max_total_bytes:
        raise InputError(
            f"The pool unpacks to more than the limit of {limits.max_total_bytes:,} bytes. "
            "Split it."
        )


def check_label_rows(rows: int, limits: Limits) -> None:
    if rows > limits.max_files:
        raise InputError(
            f"The label file has more than the limit of {limits.max_files:,} rows. Split it."
        )


def check_expansion(packed_bytes: int, unpacked_bytes: int, limits: Limits) -> None:
    if unpacked_bytes > max(limits.max_file_bytes, limits.max_expansion * packed_bytes):
        raise InputError(
            f"The archive unpacks to more than {limits.max_expansion} times its size, as a "
            "decompression bomb does. If its content is real, pack it without compression."
        )
