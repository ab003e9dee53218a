"""The `verify` command."""

import argparse
import functools
import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from prioritization.cli.paths import check_out, require
from prioritization.errors import InputError
from prioritization.robustness.verdicts import Order, Verdict

_WORDS = {
    Verdict.FALSIFIED: "sat",
    Verdict.VERIFIED: "unsat",
    Verdict.TIMEOUT: "timeout",
    Verdict.UNKNOWN: "unknown",
}
_ONLY_A_TIE = "The closest input found only ties a strict comparison."


def define_verify(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_verify)
    add = command.add_argument
    add("model", metavar="MODEL", type=Path, help="an ONNX file")
    add("property", metavar="PROPERTY", type=Path, help="a VNN-LIB file")
    add(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=300,
        help="for everything, reading included (default: %(default)s)",
    )
    add("--counterexample", metavar="FILE", type=Path, help="where to write one, if one is found")
    add("--save-template", metavar="FILE", type=Path, help="where to write the search tree")
    add("--template", metavar="FILE", type=Path, help="start from a similar model's search tree")
    add(
        "--order",
        choices=[order.value for order in Order],
        default=Order.GREEDY.value,
        help="which sub-problems come first (default: %(default)s)",
    )
    add("--device", help="cpu, cuda or cuda:N (default: cuda where there is one)")


def _verify(arguments: argparse.Namespace) -> None:
    started = time.monotonic()
    _check(arguments)

    from prioritization.classifiers.devices import choose_device
    from prioritization.robustness.reading import read_onnx
    from prioritization.robustness.templates import Template
    from prioritization.robustness.verifier import verify
    from prioritization.robustness.vnnlib import read_specification

    device = choose_device(arguments.device)
    template = Template.from_bytes(_read(arguments.template)) if arguments.template else None
    subject = read_onnx(arguments.model)
    asked = read_specification(arguments.property, subject.input_size, subject.output_size)
    decide = functools.partial(
        verify, subject, template=template, order=Order(arguments.order), device=device
    )

    def time_left() -> float:
        return max(0.0, started + arguments.timeout - time.monotonic())

    def outputs(inputs: np.ndarray) -> np.ndarray:
        return subject.run(inputs[None])[0]

    result = decide(asked.property, timeout=time_left())
    if (point := result.counterexample) is not None and not asked.is_met(point, outputs(point)):
        result = decide(asked.interior, timeout=time_left())
        point = result.counterexample
        is_met = point is not None and asked.is_met(point, outputs(point))
        if not is_met and result.verdict is not Verdict.TIMEOUT:
            result, point = replace(result, verdict=Verdict.UNKNOWN, reason=_ONLY_A_TIE), None

    if arguments.counterexample and point is not None:
        _write(arguments.counterexample, _assignment(point, outputs(point)).encode())
    if arguments.save_template and result.template:
        _write(arguments.save_template, result.template.to_bytes())
    if reason := result.reason or subject.obstacle:
        print(reason)
    print(f"Time: {time.monotonic() - started:.1f} s. Nodes in the tree: {result.nodes:,}.")
    print(_WORDS[result.verdict])


def _check(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.timeout < math.inf:
        raise InputError("--timeout must be a number of seconds above 0.")
    inputs = arguments.model, arguments.property
    require(*inputs, arguments.template)
    found, saved = arguments.counterexample, arguments.save_template
    if found:
        check_out("--counterexample", found, *inputs, arguments.template)
    if saved:
        check_out("--save-template", saved, *inputs)
    if found and saved and found.resolve() == saved.resolve():
        raise InputError("--counterexample and --save-template need a file each.")


def _assignment(inputs: np.ndarray, outputs: np.ndarray) -> str:
    """In VNN-COMP's form."""
    pairs = (
        f"({kind}_{number} {value!r})"
        for kind, values in (("X", inputs), ("Y", outputs))
        for number, value in enumerate(values.tolist())
    )
    return "(" + "\n ".join(pairs) + ")\n"


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot finish writing {path}: {error.strerror}.") from error
