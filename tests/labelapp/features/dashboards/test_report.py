import base64
import io
import re
from collections import Counter

import numpy as np
from PIL import Image

from tests.labelapp.features.dashboards.pages import report
from tests.models import random_images


def test_the_report_needs_nothing_else_and_shows_the_bugs_that_were_found(site):
    images = {f"<i>{n}.png": each for n, each in enumerate(random_images(90))}
    desk = site.add_queue(images)
    assert "<img" not in report(desk)
    desk.label(10)
    site.import_labels(desk.pool, desk.truth)
    html = report(desk)
    assert not re.search(r"<script|<link|href=|url\(|@import|<i>", html)
    assert len(html) < 100_000
    assert html.count("<polyline") == 4

    figures = re.findall(r'src="data:image/png;base64,([^"]+)".*?"hint">&lt;i&gt;(\d+)\.png', html)
    assert len(figures) == html.count("src=") == 24
    for data, number in figures:
        name = f"<i>{number}.png"
        assert desk.is_bug(name)
        assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(data))), images[name])

    pairs = Counter(
        (row["label"], row["predicted"]) for row in desk.export() if row["wrong"] == "true"
    )
    rows = re.findall(r"<tr><td>([a-z]+)</td><td>([a-z]+)</td><td><div[^>]*><span>(\d+)", html)
    assert {(label, said): int(count) for label, said, count in rows} == pairs
