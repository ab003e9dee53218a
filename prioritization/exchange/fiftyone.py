"""FiftyOne's image classification layout: data/, and labels.json keyed by path less extension."""

from collections.abc import Iterator
from typing import Any

from prioritization.archives.tables import cell_text
from prioritization.classnames import whole_number
from prioritization.exchange.label_tables import value_row
from prioritization.exchange.rows import LabelRow


def is_fiftyone(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("labels"), dict)


def fiftyone_rows(document: dict[str, Any]) -> Iterator[LabelRow]:
    classes = document.get("classes")
    classes = list(map(cell_text, classes)) if isinstance(classes, list) else []
    names = set(classes)
    for number, (name, value) in enumerate(document["labels"].items(), start=1):
        labels, problem = [], None
        for label in value if isinstance(value, list) else [value]:
            if isinstance(label, dict):
                if label.get("confidence") is not None:
                    problem = "It has a confidence, as a prediction does. Export the ground truth."
                label = label.get("label")
            is_name = isinstance(label, str) and label in names
            index = None if is_name else whole_number(cell_text(label))
            if classes and index is not None:
                if index < len(classes):
                    label = classes[index]
                else:
                    problem = f"The file's list of classes has no index {index}. Correct it."
            labels.append(label)
        row = value_row(f"Entry {number}", name, labels)
        yield row._replace(problem=problem or row.problem)
