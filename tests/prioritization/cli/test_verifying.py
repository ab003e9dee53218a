import re
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from prioritization.cli import main
from prioritization.robustness.templates import Template
from tests.models import write_graph


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    """The model gives |X_0 + X_1| + |X_0 - X_1|, from 0 to 2 in the box, through `activation`."""
    monkeypatch.chdir(tmp_path)

    def run(condition, *options, activation="Relu", status=0):
        nodes = [
            helper.make_node("MatMul", ["x", "first"], ["z"]),
            helper.make_node(activation, ["z"], ["a"]),
            helper.make_node("MatMul", ["a", "second"], ["y"]),
        ]
        first = np.float32([[1, -1, 1, -1], [1, -1, -1, 1]])
        weights = {"first": first, "second": np.ones((4, 1), np.float32)}
        write_graph(Path("model.onnx"), nodes, weights, [1, 2])
        lines = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0")]
        lines += [f"(assert (and (>= X_{i} -1) (<= X_{i} 1)))" for i in (0, 1)]
        Path("p.vnnlib").write_text("\n".join([*lines, f"(assert {condition})"]))
        assert main(["verify", "model.onnx", "p.vnnlib", "--timeout", "600", *options]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out.splitlines()

    return run


def test_a_proof_saves_a_template_that_starts_the_next(verify):
    options = "--save-template", "tree", "--counterexample", "found"
    assert verify("(>= Y_0 2.1)", *options)[-1] == "unsat"
    assert Template.from_bytes(Path("tree").read_bytes()).nodes > 1
    assert not Path("found").exists()

    options = *options, "--template", "tree", "--order", "balanced", "--device", "cpu"
    assert verify("(>= Y_0 1.9)", *options)[-1] == "sat"
    found = dict(re.findall(r"\((\w+) (\S+?)\)", Path("found").read_text()))
    a, b, y = (float(found[name]) for name in ("X_0", "X_1", "Y_0"))
    assert 1.9 <= y == pytest.approx(abs(a + b) + abs(a - b))
    assert max(abs(a), abs(b)) <= 1


def test_the_other_answers(verify):
    assert verify("(>= Y_0 2.1)", "--timeout", "1e-9")[-1] == "timeout"
    lines = verify("(>= Y_0 9)", activation="Softplus")
    assert (lines[0], lines[-1]) == ("The verifier does not support Softplus.", "unknown")
    assert verify("(>= Y_0 3.5)", activation="Softplus")[-1] == "sat"


def test_a_tie_is_no_counterexample_to_a_strict_comparison(verify):
    assert verify("(<= Y_0 0)")[-1] == "sat"
    assert verify("(< Y_0 0)")[-1] == "unknown"
    assert verify("(> Y_0 0)")[-1] == "sat"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--timeout", "nan"], "--timeout must be"),
        (["--template", "p.vnnlib"], "not a template"),
        (["--template", "absent"], "There is no absent"),
        (["--save-template", "model.onnx"], "would overwrite the input"),
        (["--save-template", "out", "--counterexample", "out"], "a file each"),
        (["--device", "abacus"], 'no device "abacus"'),
    ],
)
def test_bad_options_are_refused(verify, options, cause):
    assert cause in verify("(>= Y_0 1)", *options, status=2)
