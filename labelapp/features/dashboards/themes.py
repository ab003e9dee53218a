"""The largest themes, which lead the dashboard and the report."""

from typing import Any

from labelapp.core.browsing.table import Table
from labelapp.core.browsing.theme_cards import cards_of, sized_themes
from labelapp.core.cases.themes import current_themes, theme_map
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures

_FEWEST_BUGS = 10  # Fewer are not worth a job that nobody asked for.


def largest_themes(
    queue: Queue, figures: Figures, count: int, *, typical: int, right: int
) -> dict[str, Any]:
    """Those that were last found, with today's figures. It has newer ones found if they are due."""
    if not figures.evidence or not figures.bugs:
        return {"themes": []}
    if figures.bugs < _FEWEST_BUGS:
        found = theme_map(queue)
    else:
        found, _ = current_themes(queue, figures.bugs, unhurried=True)
    if not found.themes:
        return {"themes": []}
    table = Table(queue)
    sized, _ = sized_themes(table, found, figures.evidence)
    cards = cards_of(table, found, sized[:count], typical=typical, right=right)
    return {"themes": cards, "theme_count": len(sized)}
