"""The groups of signals that `auto` weighs."""

from typing import Final

GROUPS: Final = {
    "confidence": "Confidence",
    "probes": "Probes",
    "peers": "The project's other models",
    "second_opinion": "Second opinion",
    "known_bugs": "Labels of similar images",
    "trees": "XGBoost ranker",
    "actgraph": "ActGraph features",
    "appearance": "Brightness, sharpness and noise",
}
