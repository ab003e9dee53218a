"""Read a model's name on the Hugging Face Hub from what people type or paste."""

import re
from fnmatch import fnmatchcase
from urllib.parse import unquote

from prioritization.classifiers.formats import WEIGHT_SUFFIXES
from prioritization.errors import InputError

# What is fetched, by preference: one file or its shards.
WEIGHT_FILES = (
    ["model.safetensors", "model-*-of-*.safetensors"],
    ["pytorch_model.bin", "pytorch_model-*-of-*.bin"],
)

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*(@\w[\w./-]*)?", re.ASCII)
_PREFIX = re.compile(
    r"((https?://)?(www\.)?|git@)(huggingface|hf)\.co[/:]|hf://|hf[-_]hub:\s*", re.IGNORECASE
)
_OTHER_REPOSITORIES = {"datasets": "a dataset", "spaces": "a Space", "collections": "a collection"}
_OTHER_PAGES = ("api", "blog", "docs", "organizations", "papers", "settings", "tasks")
_AT_REVISION = re.compile(
    r"(?:tree|blob|resolve|raw|blame|commits?)/(?P<revision>refs/\w+/[^/]+|[^/]+)/?(?P<path>.*)"
)
_ADVICE = "Write a name like microsoft/resnet-50, or paste the address of the model's page."


def is_address(text: str) -> bool:
    """Of the Hub or any other site, and so not the name of a file."""
    return "://" in text or _PREFIX.match(_trimmed(text)) is not None


def means_hub(text: str) -> bool:
    return is_address(text) or _NAME.fullmatch(_trimmed(text)) is not None


def hub_name(text: str) -> str:
    """`owner/model`, or `owner/model@revision` where that is not the main branch."""
    name = _trimmed(text)
    if prefix := _PREFIX.match(name):
        name = _name_in_path(re.split(r"[?#]", name[prefix.end() :])[0].strip("/"))
    if not _NAME.fullmatch(name) or ".." in name:
        raise InputError(f'"{text.strip()[:200]}" is not a Hub name. {_ADVICE}')
    return name.removesuffix("@main")


def _trimmed(text: str) -> str:
    return text.strip().strip("\"'<>").rstrip("/")


def _name_in_path(path: str) -> str:
    owner, _, rest = path.removeprefix("models/").partition("/")
    if kind := _OTHER_REPOSITORIES.get(owner):
        raise InputError(f"This is the address of {kind}, not of a model. {_ADVICE}")
    if owner in _OTHER_PAGES:
        raise InputError(f"This is not the address of a model. {_ADVICE}")
    if "@" in rest.partition("/")[0]:
        return f"{owner}/{unquote(rest)}"
    model, _, page = rest.partition("/")
    name = f"{owner}/{model.removesuffix('.git')}"
    if not (place := _AT_REVISION.fullmatch(page)):
        return name
    if _is_another_model(file := unquote(place["path"]), is_folder=page.startswith("tree/")):
        raise InputError(
            f"This address points to {file[:200]}, but only a repository's main weights are "
            f"fetched. Download that model and supply it as a file, or write {name[:200]}."
        )
    return f"{name}@{unquote(place['revision'])}"


def _is_another_model(path: str, *, is_folder: bool) -> bool:
    if is_folder or "/" in path:
        return bool(path)
    is_fetched = any(fnmatchcase(path, each) for patterns in WEIGHT_FILES for each in patterns)
    return path.endswith(WEIGHT_SUFFIXES) and not is_fetched
