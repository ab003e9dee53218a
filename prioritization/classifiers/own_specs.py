"""Complete a spec from each place in which a model describes itself."""

from collections.abc import Callable
from typing import NamedTuple

from prioritization.classifiers.contradictions import contradictions
from prioritization.classifiers.spec import Spec


class StatedSpec(NamedTuple):
    spec: Spec
    warnings: list[str]


class OwnSpecs:
    """The given spec comes first, and then the statements in the order in which they are read."""

    def __init__(self, given: Spec, *, ignored: bool = False) -> None:
        self._given, self._own, self._ignored = given, Spec(), ignored
        self._warnings: list[str] = []

    def read(self, reader: Callable[[], StatedSpec]) -> None:
        if not self._ignored:
            spec, warnings = reader()
            self._own = self._own.over(spec)
            self._warnings += warnings

    @property
    def spec(self) -> Spec:
        return self._given.over(self._own)

    @property
    def warnings(self) -> list[str]:
        return self._warnings + contradictions(self._given, self._own)
