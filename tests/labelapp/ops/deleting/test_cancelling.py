import ast
from pathlib import Path

import labelapp
from labelapp.ops.deleting.cancelling import NEEDED_ROWS


def test_every_id_that_a_handler_takes_is_declared():
    """Or deleting the row would leave a job that fails on it."""
    ids = {
        argument.arg
        for path in Path(labelapp.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef) and [each.arg for each in node.args.args] == ["work"]
        for argument in node.args.kwonlyargs
        if argument.arg.endswith("_id")
    }
    assert ids == {*NEEDED_ROWS, "user_id"}  # An account is never deleted.
