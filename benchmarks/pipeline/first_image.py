"""From upload to the first ranked image, against a bare script."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.common.tables import table
from benchmarks.pipeline.inputs import Inputs
from benchmarks.pipeline.installs import Site, new_site, verdict, wait_until

TARGET = 3
_BARE_BATCHES = (16, 64, 256)


def report(inputs: Inputs, *, images: int, repeats: int) -> str:
    inputs.pool(images)
    bare: dict[int, list[tuple[float, float]]] = {batch: [] for batch in _BARE_BATCHES}
    product = []
    for _ in range(repeats):
        for batch, runs in bare.items():
            runs.append(_bare(inputs, images, batch))
        with new_site(inputs) as site:
            product.append([_to_first_image(site, images, is_cold) for is_cold in (True, False)])
    rows = []
    for at, title in enumerate(["Cold, start-up counted", "Warm, start-up not counted"]):
        best, batch = min((median(run[at] for run in runs), size) for size, runs in bare.items())
        seconds = median(run[at] for run in product)
        ratio, target = seconds / best, f"at most {TARGET}x: {verdict(seconds <= TARGET * best)}"
        rows.append([title, f"{best:.1f} s ({batch})", f"{seconds:.1f} s", f"{ratio:.2f}x", target])
    title = f"{images:,} PNGs, {inputs.name}"
    return table([title, "Bare script (its best batch)", "Product", "Ratio", "Target"], rows)


def _bare(inputs: Inputs, images: int, batch: int) -> tuple[float, float]:
    """Seconds with start-up, and without."""
    script = Path(__file__).with_name("bare.py")
    arguments = [inputs.model, json.dumps(inputs.spec), inputs.pool(images), batch]
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-P", script, *map(str, arguments)])
    return time.perf_counter() - began, float(printed)


def _to_first_image(site: Site, images: int, is_cold: bool) -> float:
    """Cold, the clock includes the model's upload and check, and loading torch and XGBoost."""
    project = site.new_project()
    site.wait_for_idle_workers(3)
    began = time.perf_counter()
    model = site.send_model(project)
    if not is_cold:
        site.client.wait(model)
        began = time.perf_counter()
    queue = site.client.create_queue(model.id, site.send_pool(project, images).id)

    def is_ranked() -> bool:
        if site.api.get(f"/queues/{queue.id}")["ranker_version"]:
            return True
        if time.perf_counter() - began > 60:  # Asked only now, so that it slows no sound run.
            assert not (error := site.client.job(queue.job).error), error
        return False

    wait_until(is_ranked, 0.1)
    [item] = site.client.claim(queue.id).items
    site.client.image(item)
    seconds = time.perf_counter() - began
    site.client.wait(queue)
    return seconds
