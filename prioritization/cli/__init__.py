"""`python -m prioritization`. Slow imports wait until the arguments have been checked."""

import argparse
import errno
import sys
import tempfile
from collections.abc import Sequence

from prioritization.cli import scoring, verifying
from prioritization.errors import InputError

_COMMANDS = {
    "rank": (scoring.define_rank, "order a pool of images, likeliest mistakes first"),
    "check": (scoring.define_check, "compare the usual kinds of preprocessing on a pool"),
    "verify": (verifying.define_verify, "prove or break a VNN-LIB property of an ONNX model"),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m prioritization", description="Find an image classifier's mistakes."
    )
    commands = parser.add_subparsers(title="commands", required=True)
    for name, (define, purpose) in _COMMANDS.items():
        define(commands.add_parser(name, help=purpose, description=purpose))
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(
            f"Error: No room for scratch files in {tempfile.gettempdir()}. Free some space, or set "
            "TMPDIR to another folder.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
