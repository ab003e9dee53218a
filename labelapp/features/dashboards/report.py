"""One HTML file to pass on. It holds its styles, charts and images, and no script."""

import base64
import io
from dataclasses import replace
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from PIL import Image as Picture

from labelapp.base.errors import Conflict
from labelapp.base.places.protocol import Unreachable
from labelapp.core.browsing.tiles import Tile
from labelapp.core.pools import renditions
from labelapp.core.pools.content import Unavailable
from labelapp.core.pools.models import Image
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import refuse_disagreement_queue
from labelapp.features.dashboards.overview import page_context
from labelapp.features.dashboards.per_class import CLASSES_SHOWN, ClassRows
from labelapp.features.dashboards.plots import replay_plot
from labelapp.features.dashboards.replays import latest_replay
from labelapp.features.dashboards.themes import largest_themes
from prioritization.images.decoding import decode_image

PAIRS = 10
BATCHES = 30
THEMES = 5
EXAMPLES = 24
THUMBNAIL = (128, 128)
_STYLES = ("tokens", "elements", "components", "figures", "dashboard", "themes", "report")


def report_html(queue: Queue) -> str:
    refuse_disagreement_queue(queue, "report")
    if queue.ranker is None:
        raise Conflict("The queue has no predictions yet. Ask for the report once it has opened.")
    context = page_context(queue, images=EXAMPLES, pairs=PAIRS, batches=BATCHES)
    replay, classes = latest_replay(queue, context["figures"]), ClassRows(queue, context["figures"])
    context |= {
        "is_report": True,
        "made_at": timezone.now(),
        "styles": "".join(_static(f"css/{name}.css") for name in _STYLES),
        "logo": _static("icon.svg"),
        "replay": replay,
        "replay_plot": replay_plot(replay),
        "classes": classes[:CLASSES_SHOWN],
        "class_count": len(classes),
        "examples": [(case, _data_url(image)) for case, image in context["mistakes"]],
    }
    themes = largest_themes(queue, context["figures"], THEMES, typical=8, right=3)["themes"]
    context["themes"] = [
        replace(card, typical=_inlined(card.typical), right=_inlined(card.right)) for card in themes
    ]
    return render_to_string("dashboards/report.html", context)


def _inlined(tiles: list[Tile]) -> list[Tile]:
    images = Image.objects.select_related("pack").in_bulk([tile.image_id for tile in tiles])
    return [replace(tile, thumbnail_url=_data_url(images[tile.image_id])) for tile in tiles]


def _static(name: str) -> str:
    return Path(str(finders.find(name))).read_text("utf-8")


def _data_url(image: Image) -> str:
    try:
        picture = Picture.fromarray(decode_image(renditions.picture(image, "thumbnail")))
    except (Unavailable, Unreachable):  # The figures do not need it.
        picture = Picture.new("LA", (1, 1))
    # A small image stays exact, since single pixels may be what fools the model.
    kind = "png" if max(picture.size) <= max(THUMBNAIL) // 2 else "jpeg"
    picture.thumbnail(THUMBNAIL)
    file = io.BytesIO()
    picture.save(file, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
