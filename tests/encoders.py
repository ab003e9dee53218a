"""A stand-in for the second opinion's encoder, small enough to make in a test."""

import json

import torch

from tests import needs

_SIZES = {
    "Dinov2": {"num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 42},
    "SiglipVision": {
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "patch_size": 42,
        "intermediate_size": 16,
    },
    "Swin": {"embed_dim": 16, "depths": [1], "num_heads": [2], "patch_size": 21, "window_size": 3},
}


def write_encoder(folder, *, width=16, kind="Dinov2"):
    """With random weights, saved as the Hub would hold it. Returns the folder's name."""
    try:
        import transformers
    except ImportError:
        needs.missing("needs the hub extra")
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "image_size": 126, **_SIZES[kind]}
    config = getattr(transformers, f"{kind}Config")(**sizes)
    getattr(transformers, f"{kind}Model")(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3}))
    return str(folder)
