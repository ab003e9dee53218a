"""A grid of entries, with its filters, its selection and what can be done to that.

The counts beside the filters read the whole pool, so the page asks for them once it is shown.
"""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from labelapp.base.errors import Conflict
from labelapp.core.browsing.listing import Listing, Query
from labelapp.core.browsing.orders import BY_RANK, ORDERS
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import tiles_of
from labelapp.core.cases.relabelling import last_relabelling, undo_relabelling
from labelapp.core.metadata.exif import request_exif
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking.models import Queue
from labelapp.core.search.indexes import Kind, stored_index
from labelapp.core.search.waiting import Preparing
from labelapp.web.browser.addresses import export_url, training_url
from labelapp.web.browser.marking import MarkForm, save_marks, shown_marks
from labelapp.web.browser.panel import Panel
from labelapp.web.browser.relabelling import save_labels
from labelapp.web.forms import form_page, posted
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from prioritization.classnames import whole_number
from prioritization.errors import InputError

TILES_PER_PAGE = 96


def browser_page(
    request: SignedInRequest,
    source: Pool | Queue,
    defaults: Query | None = None,
    template: str = "browser/images.html",
    **context: Any,
) -> HttpResponse:
    """For leads. `defaults` are filters that hold unless the address gives them other values."""
    table, sort = Table(source), request.GET.get("sort", "")
    asked = {name: values for name, values in request.GET.lists() if any(values)}
    context |= {"project": source.project, "source": source, "table": table, "queue": table.queue}
    try:
        listing = Listing(table, {**(defaults or {}), **asked}, sort)
    except InputError as error:
        status = 400 if request.method == "POST" else 200
        context |= {"preparing": error.job} if isinstance(error, Preparing) else {}
        return render(request, template, context | {"refusal": str(error)}, status=status)
    panel = Panel(listing, sort)
    if request.GET.get("part") == "counts":
        request_exif(table.pool)
        return render(request, "browser/counts.html", {"facets": panel.facets()})

    numbers = map(whole_number, request.POST.getlist("entry"))
    ticked = list(dict.fromkeys(n for n in numbers if n is not None and 0 <= n < table.size))
    form = MarkForm(**posted(request))

    def save(values: dict[str, Any]) -> str:
        messages.success(request, _act(request, form, listing, ticked))
        return request.get_full_path()

    page: Page = Paginator(listing, TILES_PER_PAGE).get_page(request.GET.get("page"))
    page.object_list = tiles = tiles_of(table, page.object_list)  # type: ignore[arg-type]
    context |= {
        "tiles": page,
        "panel": panel,
        "counts_url": panel.address(part="counts"),
        "export_url": export_url(source, **listing.query, sort=sort),
        **_search_box(panel),
        "orders": _orders(panel),
        "shown": shown_marks(tiles),
        "ticked": ticked,
        "classes": class_names(source.project_id),
        "relabelling": last_relabelling(table.pool),
        "unscored": table.pool.size - table.size,
        "queues": [] if table.queue else _queues_of(table.pool),
    }
    if table.queue and table.ranker and not table.is_comparison:
        context["training_url"] = training_url(table.queue, **listing.query)
    return form_page(request, form, save, template, **context)


def _search_box(panel: Panel) -> dict[str, Any]:
    """It searches by words where it can, and then offers the other reading of what was typed."""
    query, pool = panel.listing.query, panel.listing.table.pool
    by_words = "text" in query or ("q" not in query and bool(settings.TEXT_ENCODER))
    name, other = ("text", "q") if by_words else ("q", "text")
    typed = next(iter(query.get(name, [])), "")
    kind = Kind.LIKENESS if "like" in query else Kind.WORDS if "text" in query else None
    return {
        "search_by": name,
        "search": typed,
        "kept": panel.fields("text", "like") if by_words else panel.fields("q"),
        "other_search": typed and panel.address(**{name: "", other: typed, "like": ""}),
        "searched": kind and stored_index(pool, kind),
    }


def _orders(panel: Panel) -> list[tuple[str, str, bool]]:
    """Each with its title, its address, and whether it is in force."""
    listing, table = panel.listing, panel.listing.table
    is_search = listing.ordering_filter in ("like", "text")
    titles = {"": "Nearest first" if is_search else "As listed"} if listing.ordering_filter else {}
    titles |= {name: each.title for name, each in ORDERS.items() if each.needs.is_met(table)}
    if table.is_comparison:  # It ranks nothing.
        titles.pop(BY_RANK, None)
    return [(title, panel.address(sort=x), x == listing.sort) for x, title in titles.items()]


def _queues_of(pool: Pool) -> list[Queue]:
    ranked = pool.queues.filter(kind=Queue.Kind.RANKED, ranker__isnull=False)
    return list(ranked.select_related("model").order_by("-id"))


def _act(request: SignedInRequest, form: MarkForm, listing: Listing, ticked: list[int]) -> str:
    """Returns what to tell the lead."""
    table, entries = listing.table, ticked
    if "undo" in request.POST:
        return _undo(request, table.pool)
    if seen := request.POST.get("all_of"):
        if seen != str(len(listing)):
            raise Conflict(f"The images that match have changed: there are now {len(listing):,}.")
        entries = listing[:].tolist()
    if "relabel" in request.POST:
        return save_labels(request, table, entries)
    marked = save_marks(request, form, table, entries)
    return f"Updated {marked:,} image{pluralize(marked)}."


def _undo(request: SignedInRequest, pool: Pool) -> str:
    effect = "Its images get their earlier labels back, unless they were reviewed again since."
    confirm(request, "Undo this relabelling?", effect, button="Undo", back=request.get_full_path())
    count = undo_relabelling(request.user, pool, whole_number(request.POST["undo"]) or 0)
    return f"Took back the label of {count:,} image{pluralize(count)}."
