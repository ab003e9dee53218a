"""The second opinion's eyes: a pretrained image encoder that owes nothing to the tested model."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import torch
from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.classifiers.batches import in_batches
from prioritization.classifiers.devices import choose_device
from prioritization.classifiers.preprocessing import Images
from prioritization.errors import InputError
from prioritization.signals.encoder_options import (
    DEFAULT_ENCODER,
    LARGE_SIDE,
    SMALL_SIDE,
    missing_extra,
)
from prioritization.signals.photographs import for_encoder
from prioritization.signals.pretrained import load_pretrained

_BATCH = {"cpu": 8, "cuda": 256}
_CLASS_TOKENS = ("cls_token", "class_embedding")
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class Encoder:
    """`name` is a Hugging Face Hub name or a folder. Its code is never run, only its weights.

    Images are resized to `side`, which by default follows their size.
    """

    def __init__(
        self, name: str = DEFAULT_ENCODER, *, side: int | None = None, device: str | None = None
    ) -> None:
        if problem := missing_extra():
            raise InputError(problem)
        self.name, self.device = name, choose_device(device)
        self.batch_size = _BATCH[self.device.type]
        try:
            model, settings = _load(name)
            self._model = model.to(self.device).eval()
            self._is_halved = _has_fast_bfloat16(self.device)
            if self._is_halved:
                _halve_dense_layers(model)
            self._has_class_token = any(
                name.endswith(_CLASS_TOKENS) for name, _ in model.named_parameters()
            )
            self._mean, self._std = (
                255 * torch.tensor(settings.get(key) or default, device=self.device).view(-1, 1, 1)
                for key, default in _IMAGENET.items()
            )
            self._small_side, self.width = self._usable_side_and_width(side or SMALL_SIDE)
            self.side, _ = self._usable_side_and_width(side or LARGE_SIDE)
        except Exception as error:  # The Hub client and the loaders raise many kinds.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The encoder {name} could not be loaded ({cause}). Check the network, or name a "
                "folder that holds an image encoder."
            ) from error

    def embed(self, images: Images) -> np.ndarray:
        """float16 (N, width), each row of length 1. N is 1 or more."""
        is_small = np.array([max(image.shape[:2]) <= SMALL_SIDE for image in images])
        vectors = np.empty((len(images), self.width), np.float16)
        for chosen, side in ((is_small, self._small_side), (~is_small, self.side)):
            if chosen.any():
                vectors[chosen] = self._in_batches(list(compress(images, chosen)), side)
        if not np.isfinite(vectors).all():
            raise InputError(f"The encoder {self.name} gives NaN or infinite outputs. Use another.")
        return vectors

    def embed_files(self, files: Sequence[bytes], limits: Limits = DEFAULT_LIMITS) -> np.ndarray:
        """As `embed`. A photograph that this process has scored is not decoded again."""
        return self.embed(for_encoder(files, self.side, limits))

    def _in_batches(self, images: Images, side: int) -> np.ndarray:
        parts = in_batches(self, len(images), lambda rows: self._embed(images[rows], side))
        return np.concatenate(parts)

    def _usable_side_and_width(self, side: int) -> tuple[int, int]:
        blank = np.zeros((1, 1, 1), np.uint8)
        try:
            return side, self._embed(blank, side).shape[1]
        except (ValueError, RuntimeError):  # Many transformers take only their training size.
            side = self._model.config.image_size
            return side, self._embed(blank, side).shape[1]

    @torch.inference_mode()
    def _embed(self, images: Images, side: int) -> np.ndarray:
        pixels = torch.from_numpy(np.stack([_square(image, side) for image in images]))
        pixels = pixels.to(self.device).permute(0, 3, 1, 2)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._is_halved):
            output = self._model(pixel_values=(pixels - self._mean) / self._std)
        return torch.nn.functional.normalize(self._pooled(output).float()).half().cpu().numpy()

    def _pooled(self, output: Any) -> torch.Tensor:
        state = output.last_hidden_state
        if self._has_class_token and state.ndim == 3:
            return state[:, 0]
        if (pooled := output.get("pooler_output")) is not None:
            return pooled.flatten(1)
        return state.mean(dim=(2, 3)) if state.ndim == 4 else state.mean(dim=1)


def _has_fast_bfloat16(device: torch.device) -> bool:
    """A CPU with instructions for it is three times as fast. Any other would be far slower."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _halve_dense_layers(model: torch.nn.Module) -> None:
    """Once, as autocast would for every batch. Sums and norms stay in float32."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bfloat16()


def _load(name: str) -> tuple[Any, dict[str, Any]]:
    from transformers import AutoModel, ImageProcessingMixin

    def load(**options: Any) -> tuple[Any, dict[str, Any]]:
        model = AutoModel.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32, **options
        )
        settings, _ = ImageProcessingMixin.get_image_processor_dict(name, **options)
        return getattr(model, "vision_model", model), settings

    return load_pretrained(name, load)


def _square(pixels: np.ndarray, side: int) -> np.ndarray:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).convert("RGB")
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))
