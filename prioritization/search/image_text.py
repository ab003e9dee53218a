"""An encoder such as SigLIP or CLIP, which puts images and words into one space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.classifiers.batches import in_batches
from prioritization.classifiers.devices import choose_device
from prioritization.errors import InputError
from prioritization.signals.photographs import for_encoder
from prioritization.signals.pretrained import load_pretrained

_BATCH = {"cpu": 8, "cuda": 256}


class ImageTextEncoder:
    """`name` is a Hugging Face Hub name or a folder. Its code is never run, only its weights."""

    def __init__(self, name: str, *, device: str | None = None) -> None:
        self.device = choose_device(device)
        self.batch_size = _BATCH[self.device.type]
        try:
            model, self._tokenizer, settings = _load(name)
            self._model = model.to(self.device).eval()
            self._mean, self._std = (
                255 * torch.tensor(settings[key], device=self.device).view(-1, 1, 1)
                for key in ("image_mean", "image_std")
            )
            self._resample = Image.Resampling(settings.get("resample", Image.Resampling.BICUBIC))
            self.side = model.config.vision_config.image_size
            self.width = self.embed_texts([""]).shape[1]
        except Exception as error:  # The Hub client and the loaders raise many kinds.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The image-text encoder {name} could not be loaded ({cause}). It needs the hub "
                "extra, and either the network or a folder that holds a SigLIP or CLIP model."
            ) from error

    def embed(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """float16 (N, width), each row of length 1. N is 1 or more."""
        return np.concatenate(in_batches(self, len(images), lambda n: self._of_images(images[n])))

    def embed_files(self, files: Sequence[bytes], limits: Limits = DEFAULT_LIMITS) -> np.ndarray:
        return self.embed(for_encoder(files, self.side, limits))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Like `embed`. A text is cut off where the encoder's length ends."""
        return np.concatenate(in_batches(self, len(texts), lambda n: self._of_texts(texts[n])))

    @torch.inference_mode()
    def _of_images(self, images: Sequence[np.ndarray]) -> np.ndarray:
        pictures = (Image.fromarray(x[..., 0] if x.shape[2:] == (1,) else x) for x in images)
        size = (self.side, self.side)  # with no crop, so that all of a picture can be found
        squares = [np.asarray(x.convert("RGB").resize(size, self._resample)) for x in pictures]
        pixels = torch.from_numpy(np.stack(squares)).to(self.device).permute(0, 3, 1, 2)
        return _unit(self._model.get_image_features(pixel_values=(pixels - self._mean) / self._std))

    @torch.inference_mode()
    def _of_texts(self, texts: Sequence[str]) -> np.ndarray:
        # SigLIP learnt from lower case at the full length, and gives nonsense for anything else.
        tokens = self._tokenizer(
            [each.lower() for each in texts],
            padding="max_length",
            truncation=True,
            max_length=self._model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        return _unit(self._model.get_text_features(input_ids=tokens["input_ids"].to(self.device)))


def _unit(output: Any) -> np.ndarray:
    return torch.nn.functional.normalize(output.pooler_output).half().cpu().numpy()


def _load(name: str) -> tuple[Any, Any, dict[str, Any]]:
    from transformers import AutoModel, AutoTokenizer, ImageProcessingMixin

    def load(**options: Any) -> tuple[Any, Any, dict[str, Any]]:
        options["trust_remote_code"] = False
        model = AutoModel.from_pretrained(name, dtype=torch.float32, **options)
        if not hasattr(model, "get_text_features"):
            raise ValueError("it does not take both images and words")
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        if len(tokenizer) < model.config.text_config.vocab_size / 2:  # the loader's stand-in
            raise OSError("its tokenizer's files are missing")
        return model, tokenizer, ImageProcessingMixin.get_image_processor_dict(name, **options)[0]

    return load_pretrained(name, load)
