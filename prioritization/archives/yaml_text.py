"""Text to YAML's lists, maps and text, within limits."""

from typing import Any

import yaml

from prioritization.errors import InputError

_MAX_DEPTH = 50
_MAX_EXPANSION = 10  # by aliases


class _Loader(yaml.CBaseLoader):
    """It ignores tags and builds no objects, and `no` and `001` stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise InputError(
                f"The YAML repeats a key in the map at line {node.start_mark.line + 1}. Keep one."
            )
        return mapping


def yaml_value(text: str) -> Any:
    try:
        _check_size(text)
        return _Loader(text).get_single_data()
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise InputError(f"The file is not valid YAML ({cause[:200]}). Correct it.") from error


def _check_size(text: str) -> None:
    """Counts what the aliases would unfold to, without unfolding them."""
    most, size = _MAX_EXPANSION * len(text), 0
    sizes: dict[str | None, int] = {}  # by anchor
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)  # The loader refuses an unknown one.
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        if size > most or len(opened) > _MAX_DEPTH:
            raise InputError(
                "The YAML nests too deeply, or its aliases make it too large. "
                "Save the list of classes alone."
            )
