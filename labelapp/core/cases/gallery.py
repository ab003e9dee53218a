"""A filtered, paged gallery of cases. templates/explore/parts/gallery.html shows a page of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from django.core.paginator import Page, Paginator
from django.urls import reverse
from ninja import Field, Schema

from labelapp.core.cases.models import Status
from labelapp.core.cases.selectors import TOP_LEVEL, Case
from labelapp.core.cases.surveys import UNGROUPED, group_numbers, survey_of
from labelapp.core.cases.triage import marks_of, stored_tag
from labelapp.core.pools.models import Image
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking.models import Queue
from prioritization.classnames import NONE_OF_THESE, match_class
from prioritization.labels import NO_PREDICTION_NAME

TILES_PER_PAGE = 48


class Filters(Schema):
    """An empty one lets everything through. Only bugs have a group, a tag or a status."""

    label: str = Field(default="", description=f"A class's name, or `{NONE_OF_THESE}`")
    predicted: str = Field(default="", description="A class's name")
    folder: str = Field(
        default="", description=f"The file name up to its last slash, or `{TOP_LEVEL}`"
    )
    group: int | None = Field(
        default=None, description=f"A similarity group; {UNGROUPED} for bugs in none"
    )
    tag: str = ""
    status: Status | None = None


Show = Literal["bugs", "right", "all"]


@dataclass(frozen=True)
class Tile:
    case: Case
    image_url: str
    preview_url: str
    thumbnail_url: str
    page_url: str
    group: int | None
    status: str  # empty for a right prediction
    tags: list[str]


class Gallery:
    """`cases` are any of the queue's: all from `cases_of`, or a part that the caller chose."""

    def __init__(self, queue: Queue, cases: Sequence[Case]) -> None:
        self.queue, self.cases = queue, cases
        self.marks = marks_of(queue)
        self.groups = group_numbers(survey_of(queue))

    def matching(self, filters: Filters, show: Show = "bugs") -> list[Case]:
        """The most confident predictions first."""
        classes = list(class_names(self.queue.project_id).values())
        predictions = [NO_PREDICTION_NAME, *classes]
        wanted: list[tuple[Callable[[Case], object], object]] = [
            (lambda case: case.is_bug, {"bugs": True, "right": False}.get(show)),
            (lambda case: case.label, named_class(filters.label, [NONE_OF_THESE, *classes])),
            (lambda case: case.predicted, named_class(filters.predicted, predictions)),
            (lambda case: case.folder, filters.folder),
            (self._group_of, filters.group),
            (self.marks.status_of, filters.status),
        ]
        cases = self.cases
        for value_of, value in wanted:
            if value not in (None, ""):
                cases = [case for case in cases if value_of(case) == value]
        if filters.tag:
            tag = stored_tag(filters.tag)
            cases = [case for case in cases if tag in self.marks.tags_of(case)]
        return sorted(cases, key=lambda case: (-case.confidence, case.entry))

    def page(self, cases: Sequence[Case], number: str | int | None) -> Page:
        """Of tiles."""
        page: Page = Paginator(cases, TILES_PER_PAGE).get_page(number)
        page.object_list = self.tiles(page.object_list)  # type: ignore[arg-type]
        return page

    def tiles(self, cases: Sequence[Case]) -> list[Tile]:
        images = Image.objects.in_bulk([case.image_id for case in cases])
        return [
            Tile(
                case=case,
                **images[case.image_id].urls._asdict(),
                page_url=reverse("image", args=[self.queue.pk, case.entry]),
                group=self._group_of(case),
                status=self.marks.status_of(case),
                tags=self.marks.tags_of(case),
            )
            for case in cases
        ]

    def _group_of(self, case: Case) -> int | None:
        return self.groups.get(case.entry, UNGROUPED) if case.is_bug else None


def named_class(name: str, classes: Sequence[str]) -> str:
    """The class as the project writes it. No name stays empty."""
    return name and classes[match_class(name, classes)]
