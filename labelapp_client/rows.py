"""Lists of replies, and their pandas form."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar, get_args, get_origin

from labelapp_client.replies import Reply

if TYPE_CHECKING:
    import pandas

Row = TypeVar("Row", bound=Reply)


class Page(Reply, Generic[Row]):
    count: int
    items: list[Row]


class Rows(list[Row]):
    def __init__(self, kind: type[Row], rows: Iterable[Row]) -> None:
        super().__init__(rows)
        self._kind = kind

    def to_frame(self) -> "pandas.DataFrame":
        """It needs pandas. A nested field gets a column of its own, such as `accuracy_low`."""
        import pandas

        return pandas.DataFrame(
            {"_".join(path): [_field(row, path) for row in self] for path in _paths(self._kind)}
        )


def _field(value: object, path: tuple[str, ...]) -> object:
    for name in path:
        value = None if value is None else getattr(value, name)
    return value


def _paths(kind: type[Reply]) -> Iterator[tuple[str, ...]]:
    """From the type, so that the columns are the same with no row, or with no figure yet."""
    for name, field in kind.model_fields.items():
        declared = field.annotation
        options = () if get_origin(declared) is list else get_args(declared) or (declared,)
        nested = [each for each in options if isinstance(each, type) and issubclass(each, Reply)]
        yield from ((name, *path) for path in _paths(nested[0])) if nested else [(name,)]
