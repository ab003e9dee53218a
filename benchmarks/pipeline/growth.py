"""Time and peak memory at two sizes of pool. It needs Linux."""

import re
import time
from pathlib import Path

from benchmarks.common.tables import table
from benchmarks.pipeline.inputs import Inputs
from benchmarks.pipeline.installs import Site, new_site, verdict

TIME_TARGET, MEMORY_TARGET = 1.1, 1.5  # the first, of the time for each image
_WHOLE_JOB = "Upload to done, s"
_PROCESSES = {
    "web server": "serving.web",
    "inference worker": "inference@",
    "ranking worker": "ranking@",
}


def report(inputs: Inputs, *, sizes: list[int]) -> str:
    small, large = (_measure(inputs, size) for size in sizes)
    targets = {_WHOLE_JOB: TIME_TARGET * sizes[1] / sizes[0]}
    targets |= {name: MEMORY_TARGET for name in small if name.endswith("MiB")}
    rows = []
    for name in small:
        ratio, most = large[name] / small[name], targets.get(name)
        target = f"at most {most:g}x: {verdict(ratio <= most)}" if most else "none"
        rows.append([name, f"{small[name]:,.1f}", f"{large[name]:,.1f}", f"{ratio:.2f}x", target])
    return table([inputs.name, *(f"{size:,} images" for size in sizes), "Ratio", "Target"], rows)


def _measure(inputs: Inputs, size: int) -> dict[str, float]:
    inputs.pool(size)
    with new_site(inputs) as site:
        project = site.new_project()
        model = site.send_model(project)
        site.client.wait(model)
        site.wait_for_idle_workers(3)
        began = time.time()
        pool = site.send_pool(project, size)
        queue = site.client.create_queue(model.id, pool.id)
        figures = {
            _WHOLE_JOB: site.ended_at(queue) - began,
            "Of that, upload and import, s": site.ended_at(pool) - began,
        }
        began = time.time()
        found = site.api.get(f"/pools/{pool.id}")
        figures["`GET /pools/{id}`, ms"] = 1000 * (time.time() - began)
        assert (found["images"], found["duplicates"]) == (size, 0), found
        assert not re.search("restarting|Ended the process", site.server.log), "a peak is lost"
        return figures | {
            f"Peak of the {name}, MiB": _peak_mebibytes(site, word)
            for name, word in _PROCESSES.items()
        }


def _peak_mebibytes(site: Site, word: str) -> float:
    """The kernel's high-water mark of resident memory, in the largest of a part's processes."""
    statuses = (
        Path(f"/proc/{each.pid}/status").read_text() for each in site.server.processes(word)
    )
    return (
        max(int(peak) for text in statuses for peak in re.findall(r"VmHWM:\s+(\d+)", text)) / 1024
    )
