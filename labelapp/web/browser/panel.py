"""The filters as links: those in force, and each facet's values with their counts."""

from dataclasses import dataclass
from typing import NamedTuple

from labelapp.core.browsing.facets import Filter
from labelapp.core.browsing.listing import Listing
from labelapp.web.browser.addresses import images_url

_UNFOLDED, _LISTED = 6, 100


class Link(NamedTuple):
    text: str
    href: str  # turns it on, or off
    images: int = 0
    is_on: bool = False


@dataclass(frozen=True)
class Facet:
    name: str
    title: str
    first: list[Link]
    folded: list[Link]
    left_out: int  # values, which can be typed
    others: list[tuple[str, str]]  # the fields that go with a typed one


@dataclass(frozen=True)
class Panel:
    listing: Listing
    sort: str  # as it was asked for

    def address(self, **changes: object) -> str:
        filters = {**self.listing.query, "sort": self.sort, **changes}
        return images_url(self.listing.table.source, **filters)

    def fields(self, *without: str) -> list[tuple[str, str]]:
        """The filters in force, for a form that adds one."""
        query = self.listing.query
        return [(name, each) for name in query if name not in without for each in query[name]]

    def in_force(self) -> list[Link]:
        return [
            Link(_described(self.listing.filters[name], value), self._toggled(name, value))
            for name, value in self.fields()
        ]

    def facets(self) -> list[Facet]:
        found = (self._facet(each) for each in self.listing.filters.values() if each.values)
        return [each for each in found if each.first]

    def _facet(self, facet: Filter) -> Facet:
        counts, chosen = self.listing.counts(facet.name), self.listing.query.get(facet.name, [])
        values = [value for value, count in counts.items() if count or value in chosen]
        kept = values[:_LISTED] + [each for each in values[_LISTED:] if each in chosen]
        links = [
            Link(facet.text(x), self._toggled(facet.name, x), counts[x], x in chosen) for x in kept
        ]
        room = _UNFOLDED if len(links) > _UNFOLDED + 1 else len(links)
        return Facet(
            facet.name,
            facet.title,
            first=[each for n, each in enumerate(links) if n < room or each.is_on],
            folded=[each for each in links[room:] if not each.is_on],
            left_out=len(values) - len(kept),
            others=[*self.fields(), ("sort", self.sort)],
        )

    def _toggled(self, name: str, value: str) -> str:
        chosen = self.listing.query.get(name, [])
        others = [each for each in chosen if each != value]
        return self.address(**{name: others if value in chosen else [*others, value]})


def _described(own: Filter, value: str) -> str:
    return own.text(value) if own.name in ("show", "change") else f"{own.title}: {own.text(value)}"
