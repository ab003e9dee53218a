import io
import tracemalloc
import zipfile

from prioritization.exchange.exports import ExportRow, export_format
from tests.prioritization.images.files import encoded, noise


def test_an_archive_holds_nothing_for_each_file():
    image = encoded(noise(1, 1))

    def pieces(count):
        rows = (ExportRow(f"{n}.png", "cat", image=lambda: image) for n in range(count))
        return export_format("class-folders").write(rows, ["cat"])

    held = []
    tracemalloc.start()
    try:
        for _ in pieces(4000):
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    # The last pieces are the directory, which comes a megabyte at a time.
    assert len(held) >= 4
    assert held[-2] - held[1] < 100_000
    names = zipfile.ZipFile(io.BytesIO(b"".join(pieces(50)))).namelist()
    assert names[:50] == [f"cat/{n}.png" for n in range(50)]
