"""Hashes the source that a function depends on, without importing it.

Comments, docstrings, error messages and whatever the function never names do not count, so editing
one method leaves the cached results of the others valid.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]

_Symbol = tuple[str, str]  # a module, and a name in it


@cache
def fingerprint(
    *roots: str, entry: str = "", skip: tuple[str, ...] = (), root: Path = _ROOT
) -> str:
    """Each of `roots` is "module:name". Those that start with one of `skip` are not followed.

    In a dict that has the key `entry`, such as a table of stages, only that entry counts.
    """
    waiting = [(module, name) for module, name in (text.split(":") for text in roots)]
    for module, name in waiting:
        if name not in _definitions(root, module, entry):
            raise LookupError(f"{module} does not define {name}")
    seen: dict[_Symbol, str] = {}
    while waiting:
        symbol = module, name = waiting.pop()
        if symbol in seen or f"{module}:{name}".startswith(skip):
            continue
        nodes = _definitions(root, module, entry).get(name, [])
        seen[symbol] = "".join(ast.dump(n) for n in nodes if not isinstance(n, ast.ImportFrom))
        for node in nodes:
            waiting += _uses(root, module, node, entry)
    found = sorted((symbol, text) for symbol, text in seen.items() if text)
    return hashlib.sha256(repr(found).encode()).hexdigest()


def _uses(root: Path, module: str, definition: ast.stmt, entry: str) -> Iterator[_Symbol]:
    for node in ast.walk(definition):
        if isinstance(node, ast.Name):
            yield module, node.id
        elif isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                yield node.module, alias.name
                submodule = f"{node.module}.{alias.name}"
                yield from ((submodule, name) for name in _definitions(root, submodule, entry))


@cache
def _definitions(root: Path, module: str, entry: str) -> dict[str, list[ast.stmt]]:
    """The statements that bind each top-level name. Empty for another project's module."""
    stem = root.joinpath(*module.split("."))
    paths = [path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]
    found: dict[str, list[ast.stmt]] = {}
    for node in _Essentials(entry).visit(ast.parse(paths[0].read_bytes())).body if paths else []:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found.setdefault(node.name, []).append(node)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                single = ast.ImportFrom(node.module, [alias], node.level)
                found.setdefault(alias.asname or alias.name, []).append(single)
        else:
            for name in ast.walk(node):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    found.setdefault(name.id, []).append(node)
    return found


class _Essentials(ast.NodeTransformer):
    def __init__(self, entry: str) -> None:
        self._entry = entry

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(None, None)

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        # Only a table of functions is narrowed: a dict of results must count in full.
        is_table = all(isinstance(value, ast.Name) for value in node.values)
        for key, value in zip(node.keys, node.values, strict=True):
            if is_table and isinstance(key, ast.Constant) and key.value == self._entry:
                return ast.Dict([key], [value])
        return node
