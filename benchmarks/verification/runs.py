"""One timed run of a verifier, kept under a hash of its inputs and of the verifier's source."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.verification.instances import INT8, Instance
from prioritization.compression import prune_onnx, quantise_onnx
from prioritization.robustness.reading import read_onnx
from prioritization.robustness.subject import Subject
from prioritization.robustness.templates import Template
from prioritization.robustness.verdicts import Order, Verdict
from prioritization.robustness.verifier import verify
from prioritization.robustness.vnnlib import read_property

_ANSWERS = {Verdict.VERIFIED: "unsat", Verdict.FALSIFIED: "sat"}


class Run(NamedTuple):
    answer: str  # sat, unsat, timeout or unknown
    seconds: float
    nodes: int = 0
    template: bytes = b""

    @property
    def is_decided(self) -> bool:
        return self.answer in _ANSWERS.values()


def original(instance: Instance) -> Run:
    """The time includes reading both files, as Marabou's does."""

    def compute() -> Arrays:
        start = time.monotonic()
        subject = read_onnx(instance.model)
        return _verify(subject, instance, Order.GREEDY, None, start=start)

    return _run(instance, ("original", _source()), compute)


def altered(instance: Instance, alteration: str, order: Order, *, incremental: bool) -> Run:
    """The time includes reading the template. Both ways share the altered network."""

    def compute() -> Arrays:
        template = original(instance).template if incremental else None
        arrays = _verify(_altered_subject(instance.model, alteration), instance, order, template)
        return {name: array for name, array in arrays.items() if name != "template"}

    return _run(instance, (alteration, order, incremental, _source()), compute)


def marabou(instance: Instance) -> Run:
    module, limit = "benchmarks.verification.marabou", instance.group.limit

    def compute() -> Arrays:
        command = [
            sys.executable,
            "-W",
            "ignore",
            "-m",
            module,
            str(instance.model),
            str(instance.prop),
        ]
        try:
            # Starting Python is not counted, for either tool.
            answer, seconds = subprocess.check_output(
                command, text=True, timeout=limit + 2
            ).split()[-2:]
        except subprocess.TimeoutExpired:
            answer, seconds = "timeout", str(limit)
        return {"answer": np.array(answer), "seconds": np.array(float(seconds))}

    return _run(instance, (fingerprint(f"{module}:decide"), version("maraboupy")), compute)


def _source() -> str:
    return fingerprint("prioritization.robustness.verifier:verify")


@cache
def _altered_subject(path: Path, alteration: str) -> Subject:
    model = onnx.load(path)
    return read_onnx(
        quantise_onnx(model) if alteration == INT8 else prune_onnx(model, float(alteration))
    )


def _verify(
    subject: Subject,
    instance: Instance,
    order: Order,
    template: bytes | None,
    start: float | None = None,
) -> Arrays:
    prop = read_property(instance.prop, subject.input_size, subject.output_size)
    start = start or time.monotonic()
    plan = Template.from_bytes(template) if template else None
    left = instance.group.limit - (time.monotonic() - start)
    result = verify(subject, prop, timeout=left, template=plan, order=order, device="cpu")
    seconds = time.monotonic() - start
    answer = _ANSWERS.get(result.verdict, result.verdict.value)
    kept = result.template.to_bytes() if result.template and result.verdict in _ANSWERS else b""
    values = (answer, seconds, result.nodes, np.frombuffer(kept, np.uint8))
    return dict(zip(Run._fields, map(np.asarray, values), strict=True))


def _run(instance: Instance, what: tuple, compute: Callable[[], Arrays]) -> Run:
    arrays = cached(
        "verification", (instance.model, instance.prop, instance.group.limit, what), compute
    )
    template = arrays.get("template", np.zeros(0)).tobytes()
    return Run(
        str(arrays["answer"]), float(arrays["seconds"]), int(arrays.get("nodes", 0)), template
    )
