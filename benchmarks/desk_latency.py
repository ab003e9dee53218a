"""How long an annotator waits for the next image, from the key press until it is painted.

Chromium labels the demo project on a real server, through a proxy that delays every byte. Keys
come at a fixed rate whether or not the page is ready, and retrains run as they do in use.
"""

import argparse
import asyncio
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

TARGET_MILLISECONDS = 25
_HOST = "127.0.0.1"
_PATIENCE_MILLISECONDS = 600_000
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

# Element Timing gives the moment at which the frame with the image was presented.
_RECORD = """() => {
  const frame = document.getElementById("picture");
  const log = (window.log = {presses: [], paints: []});
  performance.clearResourceTimings();
  performance.setResourceTimingBufferSize(1e5);
  new MutationObserver(() => frame.firstChild?.setAttribute("elementtiming", frame.dataset.item))
    .observe(frame, {childList: true});
  new PerformanceObserver((list) => {
    for (const each of list.getEntries()) log.paints.push([each.renderTime, each.identifier]);
  }).observe({type: "element"});
  const shown = () => frame.firstChild && frame.dataset.item;
  addEventListener("keydown", (key) => log.presses.push([key.timeStamp, shown()]), true);
}"""
_JOBS, _ACTIVE = "/api/v1/projects/1/jobs", ("queued", "running")
_METRICS = "/api/v1/queues/1/metrics"
_ROUND_TRIPS = """performance.getEntriesByType("resource")
  .filter((each) => each.name.includes("/labels")).map((each) => each.duration)"""


@contextlib.contextmanager
def demo_server() -> Iterator[tuple[int, str]]:
    """Starts the whole product on a new data folder. Yields its port and the admin's password."""
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--port", str(port), "--data-dir", folder]
        command = [sys.executable, "-m", "labelapp", "serve", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                output = ""
                for line in server.stdout:
                    output += line
                    if f":{port}" in line:
                        break
                if not (account := re.search(r"^ +admin +(\S+)$", output, re.MULTILINE)):
                    raise SystemExit(f"The server made no demo project:\n{output}")
                yield port, account[1]
            finally:
                server.send_signal(signal.SIGINT)
                server.communicate()


def delaying_proxy(port: int, round_trip_seconds: float) -> int:
    """Returns a port that leads to `port`, late by half the round trip in each direction.

    Chromium's own throttling would not do: its latency is a minimum, which hides the server's time.
    """
    loop = asyncio.new_event_loop()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):
            while chunk := await reader.read(2**16):
                loop.call_later(round_trip_seconds / 2, writer.write, chunk)
        loop.call_later(round_trip_seconds / 2, writer.close)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(_HOST, port)
        await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))

    threading.Thread(target=loop.run_forever, daemon=True).start()
    proxy = asyncio.run_coroutine_threadsafe(asyncio.start_server(connect, _HOST, 0), loop).result()
    return int(proxy.sockets[0].getsockname()[1])


def open_desk(page: Page, password: str) -> None:
    page.set_default_timeout(_PATIENCE_MILLISECONDS)
    page.goto("/sign-in/?next=/queues/1/label/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_selector("#picture img")
    while any(job["state"] in _ACTIVE for job in page.request.get(_JOBS).json()["items"]):
        time.sleep(1)  # The demo's simulated annotators are still at work.
    expect(page.locator("[data-job]")).to_have_count(0, timeout=_PATIENCE_MILLISECONDS)


def press_keys(page: Page, count: int, rate: float) -> dict[str, Any]:
    page.evaluate(_RECORD)
    start = time.monotonic()
    for number in range(count):
        time.sleep(max(0, start + number / rate - time.monotonic()))
        page.keyboard.press(str(number % 10))
    expect(page.locator("#unsent")).to_have_text("All saved.", timeout=_PATIENCE_MILLISECONDS)
    page.wait_for_function("() => log.paints.at(-1)?.[1] === picture.dataset.item")
    return dict(page.evaluate("log"))


def waits(presses: list[tuple[float, str | None]], paints: list[tuple[float, str]]) -> list[float]:
    """From each press until another image is painted. One that found no image waits too."""
    return [
        min(painted for painted, other in paints if painted > pressed and other != item) - pressed
        for pressed, item in presses
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=300, help="default: %(default)s")
    parser.add_argument("--rate", type=float, default=5, help="answers a second; default: 5")
    parser.add_argument("--delay", type=float, default=200, help="ms a round trip; default: 200")
    options = parser.parse_args()
    names = os.environ.get("CHROMIUM", ""), "chromium", "chromium-headless-shell"
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        raise SystemExit("This needs Chromium on PATH, or CHROMIUM set to it.")

    with demo_server() as (port, password), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(
            base_url=f"http://{_HOST}:{delaying_proxy(port, options.delay / 1000)}",
            viewport={"width": 1280, "height": 800},
        )
        open_desk(page, password)
        before = page.request.get(_METRICS).json()["labelled"]
        log = press_keys(page, options.answers, options.rate)
        round_trip = np.median(page.evaluate(_ROUND_TRIPS))
        stored = page.request.get(_METRICS).json()["labelled"] - before

    presses = log["presses"]
    median, high, worst = np.percentile(waits(presses, log["paints"]), [50, 95, 100])
    rate = 1000 * (len(presses) - 1) / (presses[-1][0] - presses[0][0])
    print(f"{len(presses)} presses at {rate:.1f} a second, with {options.delay:g} ms added")
    print(f"Presses that found no image: {sum(item is None for _, item in presses)}")
    print(f"Labels on the server: {stored}")
    print(f"Key to image: median {median:.0f} ms, 95th percentile {high:.0f}, worst {worst:.0f}")
    print(f"That is {high / round_trip:.2f} of an answer's median round trip, {round_trip:.0f} ms")
    verdict = "met" if high < TARGET_MILLISECONDS else "missed"
    print(f"Target, a 95th percentile under {TARGET_MILLISECONDS} ms: {verdict}")


if __name__ == "__main__":
    main()
