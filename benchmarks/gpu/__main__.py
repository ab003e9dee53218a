import argparse

import torch

from benchmarks import gpu
from benchmarks.gpu.agreement import agreement_table, margin_report
from benchmarks.gpu.speed import speed_table
from benchmarks.gpu.subject import Blends
from prioritization.classifiers.devices import choose_device, describe_device
from prioritization.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=gpu.__doc__)
    parser.add_argument("--device", default="cuda")
    for flag, default, meaning in (
        ("--images", 16384, "to time"),
        ("--compared", 2048, "of them that the CPU scores too"),
        ("--close-calls", 512, "made for that comparison"),
        ("--runs", 3, "of each timing"),
        ("--side", 224, "of an image"),
        ("--training-steps", 400, "of 64 images"),
    ):
        parser.add_argument(flag, type=int, default=default, help=f"{meaning} (default: {default})")
    arguments = parser.parse_args()
    try:
        device = choose_device(arguments.device)
    except InputError as error:
        parser.error(str(error))

    blends = Blends(arguments.side, device)
    classifier = blends.trained_classifier(arguments.training_steps)
    images = blends.images(arguments.images)
    print(
        f"{describe_device(device)}, torch {torch.__version__}, {torch.get_num_threads()} threads. "
        f"ResNet-50, {classifier.parameter_count:,} parameters, {arguments.side} pixels a side.\n"
    )
    print(margin_report(classifier, images), end="\n\n", flush=True)
    for line in speed_table(classifier, images, arguments.runs):
        print(line, flush=True)
    compared = images[: arguments.compared] + blends.close_calls(classifier, arguments.close_calls)
    print("", *agreement_table(classifier, compared), sep="\n")


if __name__ == "__main__":
    main()
