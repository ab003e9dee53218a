"""The least that gives a zip's predictions: python bare.py MODEL SPEC_JSON ZIP BATCH.

It prints its seconds without start-up, which is Python, the imports and loading the model.
"""

import io
import json
import sys
import time
import zipfile

import numpy as np
import onnxruntime
from PIL import Image


def main(model: str, spec: str, pool: str, batch: int) -> None:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    [given] = session.get_inputs()
    stated = {"mean": 0, "std": 1} | json.loads(spec)
    mean, std = (255 * np.array(stated[key], np.float32) for key in ("mean", "std"))
    began = time.perf_counter()
    with zipfile.ZipFile(pool) as archive:
        files = map(archive.read, archive.infolist())
        images = np.stack([np.asarray(Image.open(io.BytesIO(file))) for file in files])
    predicted = []
    for start in range(0, len(images), batch):
        pixels = (images[start : start + batch] - mean) / std
        pixels = pixels.transpose(0, 3, 1, 2) if given.shape[1] == 3 else pixels
        logits = session.run(None, {given.name: np.ascontiguousarray(pixels)})[0]
        predicted += logits.argmax(axis=1).tolist()
    assert len(predicted) == len(images)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
