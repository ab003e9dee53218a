"""What the checks of published models share."""

import numpy as np
import pytest
import skimage.data
from sklearn.datasets import load_sample_images

from prioritization.classifiers import hub
from prioritization.errors import InputError
from prioritization.signals.stages import run_stage
from prioritization.signals.views import FOR_EVERY_IMAGE
from tests import needs


def photographs():
    bundled = [getattr(skimage.data, name)() for name in ("chelsea", "coffee", "rocket")]
    return [*bundled, skimage.data.astronaut(), *load_sample_images().images]


def hub_folder(name):
    try:
        return hub.download(name)[0].parent
    except InputError as error:
        needs.missing(f"needs {name} from the Hugging Face Hub: {error}")


def assert_agrees(classifier, images, logits):
    """The library's own top classes and probabilities, and ActGraph features."""
    forward = run_stage("forward", classifier, images)
    assert forward["predicted"].tolist() == logits.argmax(1).tolist()
    assert forward["confidence"] == pytest.approx(logits.softmax(1).amax(1).numpy(), abs=0.01)
    assert len(classifier.layers) == 4
    assert classifier.warnings == []
    assert np.isfinite(forward["actgraph"]).all()
    assert forward["actgraph"].std(axis=0).any()


def assert_gives_autos_signals(classifier, images, logits):
    sketch = run_stage("sketch", classifier, images[:1])
    probes = run_stage("probes", classifier, images[:1], sketch)
    assert sketch["predicted"][0] == logits[0].argmax()
    assert np.isfinite(probes["probe_contests"][:, FOR_EVERY_IMAGE]).all()
