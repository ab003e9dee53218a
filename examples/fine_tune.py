"""Picks what to train on, fine-tunes a model's head on it, and reads the verdict.

Start the server, set LABELAPP_URL and LABELAPP_TOKEN (a site admin's), and run this file. It writes
a few files into the current folder. The images are scikit-learn's copy of the UCI handwritten
digits, by E. Alpaydin and C. Kaynak. Their labels come with the pool, in place of annotators'.
"""

import zipfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import nn

import prioritization
from labelapp_client import Client

CLASSES = list("0123456789")


def fit_head(module: nn.Sequential, pixels: np.ndarray, labels: np.ndarray) -> None:
    """Changes only the last layer."""
    inputs, targets = torch.tensor(pixels)[:, None] / 255, torch.tensor(labels)
    optimizer = torch.optim.Adam(module[-1].parameters(), lr=0.05)
    for _ in range(100):
        module.zero_grad()
        nn.functional.cross_entropy(module(inputs), targets).backward()
        optimizer.step()


def read_class_folders(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        pixels = [np.array(Image.open(archive.open(name)).convert("L")) for name in names]
    return np.stack(pixels), np.array([CLASSES.index(Path(name).parent.name) for name in names])


def saved(module: nn.Module, name: str) -> Path:
    return prioritization.export(module, torch.zeros(1, 1, 8, 8), name, classes=CLASSES)


def main() -> None:
    digits = load_digits()
    pixels, labels = (digits.images * 255 / 16).astype(np.uint8), digits.target
    np.savez("digits.npz", images=pixels[-400:], labels=labels[-400:])
    seen = np.flatnonzero(labels[:300] < 7)  # The first version has never seen a 7, an 8 or a 9.
    torch.manual_seed(0)
    backbone = [nn.Flatten(), nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh()]
    module = nn.Sequential(*backbone, nn.Linear(128, 10))
    fit_head(module, pixels[seen], labels[seen])

    with Client() as client:
        project = client.create_project("Digits", CLASSES).id
        old = client.upload_model(project, saved(module, "old.onnx")).id
        pool = client.upload_pool(project, "digits.npz").id
        queue = client.create_queue(old, pool)
        client.wait(queue)
        client.pick_for_training(queue.id, 100)
        client.have_picks_labelled(queue.id)  # With annotators, wait here until they are done.
        more, their_labels = read_class_folders(client.export_picks(queue.id, "picks.zip"))

        fit_head(module, np.vstack([pixels[seen], more]), np.append(labels[seen], their_labels))
        new = client.upload_model(project, saved(module, "new.onnx"), parent=old).id
        verdict = client.comparison(client.compare(old, new, pool).id).difference
        gain = f"{100 * verdict.low:.0f} to {100 * verdict.high:.0f} points"
        print(f"Better: {verdict.better or 'undecided'}. The new version gains {gain}.")


if __name__ == "__main__":
    main()
