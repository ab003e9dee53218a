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


COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


def write_text_encoder(folder, *, kind="Siglip"):
    """An image-text encoder that has learnt the three `COLOURS`. Returns the folder's name."""
    try:
        import tokenizers
        import transformers
    except ImportError:
        needs.missing("needs the hub extra")
    words = {word: number for number, word in enumerate(["[pad]", "[other]", "x", *COLOURS])}
    reader = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "[other]"))
    reader.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=reader, pad_token="[pad]")
    torch.manual_seed(0)
    layers = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    ends = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 0}
    config = getattr(transformers, f"{kind}Config")(
        text_config={"hidden_size": 16, "vocab_size": 6, "max_position_embeddings": 4}
        | layers
        | ends,
        vision_config={"hidden_size": 16, "image_size": 8, "patch_size": 8} | layers,
    )
    model = getattr(transformers, f"{kind}Model")(config)
    texts = tokenizer(list(COLOURS), padding="max_length", max_length=4, return_tensors="pt")
    pixels = (torch.tensor(list(COLOURS.values())) / 127.5 - 1)[..., None, None].expand(3, 3, 8, 8)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(30):
        both = model(input_ids=texts["input_ids"], pixel_values=pixels)
        optimiser.zero_grad()
        (both.text_embeds @ both.image_embeds.T - torch.eye(3)).square().sum().backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    settings = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)
