"""The few figures of a queue that its project's page shows."""

from typing import Any

import numpy as np

from labelapp.core.labeling.evidence import Results
from labelapp.core.labeling.exposed import Exposed
from labelapp.core.labeling.models import Label

_BUGS_SHOWN = 8


def standing(results: Results, exposed: Exposed | None) -> dict[str, Any]:
    """As JSON. A model that may have learnt the pool's labels is judged on fresh images."""
    accuracy, answered = (
        exposed.held_out_accuracy if exposed else results.accuracy,
        results.answered,
    )
    is_bug = results.tally.is_bug[answered.index]
    latest = answered.index[is_bug][np.argsort(-answered.label_id[is_bug])]
    return {
        "labelled": int(answered.is_labelled.sum()),
        "bugs": len(latest),
        "disputed": int((answered.state == Label.State.DISPUTED).sum()),
        "accuracy": accuracy and {name: float(x) for name, x in vars(accuracy).items()},
        "is_on_fresh_images": exposed is not None,
        "latest_bugs": latest[:_BUGS_SHOWN].tolist(),
    }
