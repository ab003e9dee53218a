"""Label Studio's tasks, where a class is a choice."""

import re
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from prioritization.archives.tables import cell_text
from prioritization.exchange.file_index import IMAGE_ENDING
from prioritization.exchange.rows import LabelRow, Target, row_of_choices

LOCAL_FILES = "/data/local-files/?d="
_UPLOAD = re.compile(r"(?:https?://[^/]+)?/data/upload/\d+/(?:[0-9a-f]{8}-)?([^/]+)")


def is_task(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("data"), dict)


def task_row(place: str, task: dict[str, Any], target: Target) -> LabelRow:
    """Predictions, drafts and skipped annotations are no labels. Ground truth outvotes the rest."""
    place = f"Task {task['id']}" if "id" in task else place
    annotations = _objects(task.get("annotations") or task.get("completions"))
    standing = [
        each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))
    ]
    standing = [each for each in standing if each.get("ground_truth")] or standing
    choices = [choice for each in standing for choice in _choices(each, target)]
    row = row_of_choices(place, task_file_name(task["data"]), choices)
    if "file_name" not in task["data"]:
        return row
    # That is its name in the pool. In our zip it may have another, which the address gives.
    _, is_local, path = cell_text(task["data"].get("image")).partition(LOCAL_FILES)
    return row._replace(stored_as=unquote(path)) if is_local else row


def may_hold_addresses(text: str) -> bool:
    """False if `image_name` would change no name in it."""
    return any(mark in text for mark in (LOCAL_FILES, "/data/upload/", "://"))


def image_name(address: str) -> str:
    """The file's own path, without what Label Studio puts before it."""
    if LOCAL_FILES in address:
        return "/" + unquote(address.partition(LOCAL_FILES)[2]).lstrip("/")
    if upload := _UPLOAD.fullmatch(address):
        return unquote(upload[1])
    return unquote(address.partition("?")[0]) if re.match("https?://", address) else address


def task_file_name(data: dict[str, Any]) -> str:
    if isinstance(data.get("file_name"), str):
        return str(data["file_name"])
    if "image" in data:
        return image_name(cell_text(data["image"]))
    names = [image_name(value) for value in data.values() if isinstance(value, str)]
    names = [name for name in names if IMAGE_ENDING.search(name)]
    return names[0] if len(names) == 1 else ""


def _choices(annotation: dict[str, Any], target: Target) -> list[str]:
    """Where a task asks several questions, the answers to the one about classes."""
    questions: dict[str, list[str]] = defaultdict(list)
    for result in _objects(annotation.get("result")):
        value = result.get("value")
        # A choice with coordinates belongs to a region, not to the image.
        if isinstance(value, dict) and value.keys() == {"choices"}:
            chosen = value["choices"] if isinstance(value["choices"], list) else [value["choices"]]
            questions[cell_text(result.get("from_name"))] += map(cell_text, chosen)
    answers = list(questions.values())
    about_classes = [answer for answer in answers if any(map(target.is_class, answer))]
    return [choice for answer in about_classes or answers for choice in answer]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
