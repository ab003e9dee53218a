"""A linear model, whose robust radius has a closed form that owes nothing to the verifier."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper

from tests.labelapp.helpers import Caller, npz
from tests.models import write_graph

# Far from 0 and 255, so that no ε here is clipped.
IMAGES = np.random.default_rng(0).integers(64, 192, (8, 8, 8), dtype=np.uint8)
WEIGHTS = np.random.default_rng(18).normal(size=(64, 3)).astype(np.float32)
PRUNED = np.where(np.abs(WEIGHTS) < 0.9, 0, WEIGHTS)


def outputs(images, weights=WEIGHTS):
    return (images.reshape(len(images), -1) / 255 - 0.5) @ weights


# The model is wrong on the first image only.
LABELS = (outputs(IMAGES).argmax(axis=1) + (np.arange(len(IMAGES)) == 0)) % 3


def radii(weights=WEIGHTS):
    """In levels, by file name. 0 for a misclassified image."""
    return {
        str(index): max(
            0,
            min(
                255 * (row[label] - row[rival]) / abs(weights[:, label] - weights[:, rival]).sum()
                for rival in {0, 1, 2} - {label}
            ),
        )
        for index, (row, label) in enumerate(zip(outputs(IMAGES, weights), LABELS, strict=True))
    }


def model_file(folder, weights=WEIGHTS, activation="Identity", dtype=np.float32):
    nodes = [
        helper.make_node("Cast", ["x"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["floats", "half"], ["centred"]),
        helper.make_node(activation, ["centred"], ["activated"]),
        helper.make_node("Flatten", ["activated"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w"], ["y"]),
    ]
    constants = {"half": np.float32(127.5 if dtype is np.uint8 else 0.5), "w": weights}
    path = write_graph(folder / "linear.onnx", nodes, constants, ["N", 1, 8, 8], dtype=dtype)
    return path.read_bytes()


def add_labelled_pool(site, images=IMAGES, labels=LABELS):
    return site.add_pool(npz(images, labels=labels))["id"]


@dataclass
class Check:
    """A robustness check as one caller sees it."""

    caller: Caller
    started: dict

    @classmethod
    def start(cls, caller, model, pool, **options):
        return cls(caller, caller.post(f"/models/{model}/robustness-checks", pool=pool, **options))

    @property
    def path(self):
        return f"/robustness-checks/{self.started['id']}"

    def finish(self, expect="done"):
        self.caller.finish(self.started, expect)
        return self

    def post(self, route, **body):
        return self.caller.post(self.path + route, **body)

    def figures(self):
        return self.caller.get(self.path)["figures"]

    def counts(self, epsilon):
        [level] = [each for each in self.figures()["levels"] if each["epsilon"] == epsilon]
        return level["proved"], level["undecided"], level["broken"]

    def images(self):
        return {each["file_name"]: each for each in self.caller.get(f"{self.path}/images")}

    def download(self, route):
        response = self.caller.http.get(f"/api/v1{self.path}{route}")
        assert response.status_code == 200
        return response.content

    def page(self):
        response = self.caller.browser.get(f"/robustness/{self.started['id']}/")
        assert response.status_code == 200
        return response.text
