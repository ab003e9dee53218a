import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch

from prioritization.errors import InputError
from prioritization.signals.disk import DiskArray
from prioritization.signals.encoder import Encoder
from prioritization.signals.encoder_options import embedding_signal, most_useful_first
from tests.encoders import write_encoder
from tests.needs import ROOT

PICTURES = np.random.default_rng(0).integers(0, 256, (4, 126, 126, 3), np.uint8)


@pytest.mark.parametrize("kind", ["Dinov2", "Swin", "SiglipVision"])
def test_the_pooled_output_stands_in_for_a_class_token(tmp_path, kind):
    encoder = Encoder(write_encoder(tmp_path, kind=kind), device="cpu")
    from transformers import AutoModel

    pixels = (torch.from_numpy(PICTURES) / 255 - 0.5) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        output = AutoModel.from_pretrained(tmp_path)(pixel_values=pixels.permute(0, 3, 1, 2))
    first, pooled = (
        torch.nn.functional.normalize(each).numpy()
        for each in (output.last_hidden_state[:, 0], output.pooler_output)
    )
    vectors = encoder.embed(PICTURES)
    assert vectors.shape == (4, encoder.width)
    np.testing.assert_allclose(vectors, first if kind == "Dinov2" else pooled, atol=0.03)
    assert np.allclose(vectors, first, atol=0.1) == (kind == "Dinov2")


def test_an_image_is_seen_at_a_side_that_suits_it_whatever_comes_with_it(tmp_path):
    folder = write_encoder(tmp_path)
    large, grey = np.repeat(PICTURES[0], 2, axis=0), PICTURES[1, :, :, :1]
    vectors = Encoder(folder).embed([large, grey, PICTURES[2]])
    small, close = (Encoder(folder, side=side).embed([large, grey[..., 0]]) for side in (126, 182))
    np.testing.assert_allclose(vectors[:2], [close[0], small[1]], atol=0.002)
    assert not np.allclose(small, close, atol=0.002)


def test_outputs_that_are_no_numbers_are_refused(tmp_path):
    folder = write_encoder(tmp_path)
    Path(folder, "preprocessor_config.json").write_text('{"image_std": [0, 0, 0]}')
    with pytest.raises(InputError, match="NaN"):
        Encoder(folder).embed(PICTURES)


def test_a_hub_that_is_down_is_asked_once(tmp_path):
    write_encoder(tmp_path / "skips without the extra")
    asked = []

    class Down(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Down) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        variables = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
        program = "from prioritization.signals.encoder import Encoder; Encoder('owner/net')"
        run = subprocess.run(
            [sys.executable, "-c", program],
            cwd=ROOT,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        hub.shutdown()
    assert "The encoder owner/net could not be loaded" in run.stderr
    assert asked == ["/owner/net/resolve/main/config.json"]


def test_the_least_sure_come_first_among_random_ones():
    confidence = np.random.default_rng(1).random(3000)
    order = most_useful_first(confidence)
    assert sorted(order) == list(range(3000))
    assert set(np.argsort(confidence)[:200]) <= set(order[:300])
    assert 30 < (confidence[order[:300]] > 0.5).sum() < 70


def test_a_pool_that_grows_a_little_keeps_most_of_its_first_rows():
    confidence = np.random.default_rng(1).random(11_000)
    before, after = (most_useful_first(confidence[:size])[:1000] for size in (10_000, 11_000))
    newcomers = np.setdiff1d(after, before)
    assert 60 < (newcomers >= 10_000).sum() <= len(newcomers) < 130


def test_rows_without_an_embedding_are_zero_and_all_stay_on_disk():
    parts = [(np.array([3, 1]), np.array([[1, 2], [3, 4]], np.float16))]
    signal = embedding_signal(5, 2, parts)["embedding"]
    assert isinstance(signal, DiskArray)
    assert signal.dtype == np.float16
    assert signal[:].tolist() == [[0, 0], [3, 4], [0, 0], [1, 2], [0, 0]]
