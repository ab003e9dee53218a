"""What a PyTorch pickle refers to, read from its instructions without following any.

The web process imports this module, so it must not import torch.
"""

import pickletools
import re
import sys
from dataclasses import dataclass, field
from typing import IO, Any

_PYTHON_2_NAMES = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "long": "int",
    "unicode": "str",
    "xrange": "range",
}
# Settings are made of these parts of the standard library. Any other is there to be run.
_STANDARD_VALUES = re.compile(
    r"(argparse|collections|datetime|decimal|enum|fractions|pathlib|typing|uuid|zoneinfo)\..+"
    r"|builtins\.(bool|bytearray|bytes|complex|dict|float|frozenset|getattr|int|list|object|range"
    r"|set|slice|str|tuple)|_codecs\.encode|copyreg\._reconstructor|functools\.partial"
    r"|types\.SimpleNamespace"
)
_FILLS = {"SETITEM": dict, "SETITEMS": dict, "APPEND": list, "APPENDS": list}
_UNREADABLE = ("INST", "OBJ", "EXT1", "EXT2", "EXT4")
_LIGHTNING = "pytorch-lightning_version"
_TELLING_WORDS = {"_parameters", "model", "state_dict", "model_state_dict", _LIGHTNING}


@dataclass
class Contents:
    # Each class or function by its full name, with dict or list if its objects are filled like one.
    names: dict[str, type | None] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    is_readable: bool = True  # By torch's restricted reader, which knows what torch.save writes.

    @property
    def needs_code(self) -> bool:
        """False if the weights can be had by passing over every other object."""
        calls = (name for name in self.names if name.split(".")[0] in sys.stdlib_module_names)
        if not self.is_readable or not all(map(_STANDARD_VALUES.fullmatch, calls)):
            return True
        # Beside a state dict, a module is a loss or a hyperparameter, unless it is "model".
        has_weights = _LIGHTNING in self.words or (
            "model" not in self.words and self.words & {"state_dict", "model_state_dict"}
        )
        return "_parameters" in self.words and not has_weights


def read_contents(stream: IO[bytes], pickles: int) -> Contents:
    """Raises ValueError or LookupError if they are damaged."""
    contents = Contents()
    for _ in range(pickles):
        if contents.is_readable:
            _follow(stream, contents)
    return contents


def _follow(stream: IO[bytes], contents: Contents) -> None:
    """The stack holds, for each value, only the name of what made it."""
    stack: list[str | None] = []
    marks: list[int] = []
    memo: dict[Any, str | None] = {}
    for code, argument, _ in pickletools.genops(stream):
        if code.proto > 2 or code.name in _UNREADABLE:
            contents.is_readable = False
            return
        if code.name == "MARK":
            marks.append(len(stack))
        elif code.name.endswith("PUT"):
            memo[argument] = stack[-1]
        elif code.name.endswith("GET"):
            stack.append(memo[argument])
        elif code.name == "GLOBAL":
            stack.append(".".join(_PYTHON_2_NAMES.get(x, x) for x in str(argument).split(" ", 1)))
            contents.names.setdefault(str(stack[-1]))
        else:
            count = len(code.stack_before)
            if pickletools.markobject in code.stack_before:
                del stack[marks.pop() :]
                count = code.stack_before.index(pickletools.markobject)
            taken = [stack.pop() for _ in range(count)]
            maker = taken[-1] if code.name in ("REDUCE", "NEWOBJ", "BUILD", *_FILLS) else None
            if maker and code.name in _FILLS:
                contents.names[maker] = _FILLS[code.name]
            stack += [maker] * len(code.stack_after)
            if isinstance(argument, str) and argument in _TELLING_WORDS:
                contents.words.add(argument)
