"""Fills an empty install in bulk: python -m benchmarks.team.seeding IMAGES LABELS.

It makes one project, model, pool and `auto` queue, each with the id 1, and prints the simulated
people's credentials as JSON. The model and the image bytes are real, though the images repeat.
Predictions, the order and past answers are generated, and there are no signals to retrain on.
"""

import json
import os
import sys

import django

CLASSES = [f"class {number}" for number in range(10)]
IMAGES_PER_LABEL = 20  # in the benchmarks: 50,000 labels on a million images

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "labelapp.settings"
    django.setup()
    from benchmarks.team.filling import fill

    print(json.dumps(fill(*map(int, sys.argv[1:]))))
