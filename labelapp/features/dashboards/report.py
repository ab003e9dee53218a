"""One HTML file to pass on. It holds its styles, charts and images, and no script."""

import base64
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from PIL import Image as Picture

from labelapp.base.errors import Conflict
from labelapp.core.pools import renditions
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Image
from labelapp.core.projects.classes import label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards import plots
from labelapp.features.dashboards.charts import chart_data
from labelapp.features.dashboards.figures import Figures, refuse_disagreement_queue
from labelapp.features.dashboards.overview import page_context
from labelapp.features.dashboards.per_class import CLASSES_SHOWN, ClassRows
from labelapp.features.dashboards.replays import latest_replay
from prioritization.images.decoding import decode_image

PAIRS = 10
EXAMPLES = 24
THUMBNAIL = (128, 128)
_STYLES = ("css/tokens.css", "css/elements.css", "css/components.css", "css/figures.css")


@dataclass(frozen=True)
class Example:
    file_name: str
    label: str
    predicted: str
    confidence: float
    data_url: str


def report_html(queue: Queue) -> str:
    refuse_disagreement_queue(queue, "report")
    if queue.ranker is None:
        raise Conflict("The queue has no predictions yet. Ask for the report once it has opened.")
    context = page_context(queue)
    figures: Figures = context["figures"]
    charts, replay = chart_data(queue, figures), latest_replay(queue, figures)
    names, classes = label_names(queue.project_id), ClassRows(queue, figures)
    predicted, confidence = arrays.predicted_classes(queue.ranker), arrays.confidences(queue.ranker)
    is_bug = figures.tally.is_bug[figures.answered.index]
    bugs = zip(figures.answered.index[is_bug], figures.answered.label[is_bug], strict=True)
    confusions = {int(at): (names[label], names[predicted[at]]) for at, label in sorted(bugs)}
    context |= {
        "is_report": True,
        "made_at": timezone.now(),
        "styles": "".join(Path(str(finders.find(name))).read_text("utf-8") for name in _STYLES),
        "bugs_plot": plots.bugs_plot(charts),
        "rauc_plot": plots.rauc_plot(charts),
        "replay": replay,
        "replay_plot": plots.replay_plot(replay),
        "classes": classes[:CLASSES_SHOWN],
        "class_count": len(classes),
        "pairs": Counter(confusions.values()).most_common(PAIRS),
        "examples": _examples(queue, confusions, confidence),
    }
    return render_to_string("dashboards/report.html", context)


def _examples(
    queue: Queue, confusions: dict[int, tuple[str, str]], confidence: np.ndarray
) -> list[Example]:
    """The bugs that the model was surest of, each image once."""
    surest = sorted(confusions, key=lambda index: -confidence[index])[: 10 * EXAMPLES]
    entries = {each.index: each for each in pool_entries(queue.pool).filter(index__in=surest)}
    by_image = {entries[index].image_id: entries[index] for index in surest}
    chosen = list(by_image)[:EXAMPLES]
    urls = {image.pk: _data_url(image) for image in Image.objects.filter(pk__in=chosen)}
    return [
        Example(
            entry.file_name,
            *confusions[entry.index],
            float(confidence[entry.index]),
            urls[entry.image_id],
        )
        for entry in map(by_image.__getitem__, chosen)
    ]


def _data_url(image: Image) -> str:
    picture = Picture.fromarray(decode_image(renditions.picture(image, "thumbnail")))
    # A small image stays exact, since single pixels may be what fools the model.
    kind = "png" if max(picture.size) <= max(THUMBNAIL) // 2 else "jpeg"
    picture.thumbnail(THUMBNAIL)
    file = io.BytesIO()
    picture.save(file, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
