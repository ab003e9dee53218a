"""The two files that the demo uploads."""

import io
import zipfile

import numpy as np
import safetensors.torch
import torch
from PIL import Image

from labelapp.ops.demo.digits import Digits
from prioritization.classifiers.architectures import LeNet5

DISTURBED_SHARE = 0.3


def trained_model(digits: Digits, steps: int) -> bytes:
    """LeNet-5's weights, as safetensors."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # batches this small lose more to threads than they gain
    images = torch.tensor(digits.images).unsqueeze(1)
    labels = torch.tensor(digits.labels, dtype=torch.long)
    model = LeNet5()
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for rows in torch.randint(len(images), (steps, 48)):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(images[rows] / 255), labels[rows]).backward()
        optimiser.step()
        schedule.step()
    return safetensors.torch.save(model.state_dict())


def disturbed_pool(digits: Digits) -> bytes:
    """A zip of the digits without their labels, some of them rotated or shifted."""
    chance = np.random.default_rng(0)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, pixels in enumerate(digits.images):
            image, folder = Image.fromarray(pixels), "plain"
            if chance.random() < DISTURBED_SHARE:
                folder = str(chance.choice(["rotated", "shifted"]))
                if folder == "rotated":
                    angle = chance.choice([-1, 1]) * chance.uniform(15, 35)
                    image = image.rotate(angle, Image.Resampling.BILINEAR)
                else:
                    image = image.rotate(
                        0, translate=tuple(chance.choice([-3, -2, 2, 3], 2).tolist())
                    )
            with archive.open(f"{folder}/{number:05}.png", "w") as file:
                image.save(file, "PNG")
    return buffer.getvalue()
