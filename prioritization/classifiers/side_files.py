"""The spec in the files, other than configs, that come with a model's weights."""

from functools import partial
from pathlib import Path

from prioritization.classifiers import configs
from prioritization.classifiers.label_files import classes_beside, is_label_file
from prioritization.classifiers.metadata import METADATA_FILE, metadata_file_spec
from prioritization.classifiers.own_specs import OwnSpecs, StatedSpec
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError


def read_files_beside(home: Path, top: Path, specs: OwnSpecs) -> None:
    """`home` is the folder of the model and its configs. Classes may be listed up to the `top`."""
    specs.read(lambda: metadata_file_spec(home))
    for folder in (home, *home.parents):
        if folder.is_relative_to(top):
            specs.read(partial(_label_file_spec, folder, is_needed=specs.spec.classes is None))
    specs.read(lambda: StatedSpec(Spec(), _unread_warnings(home)))


def _label_file_spec(folder: Path, *, is_needed: bool) -> StatedSpec:
    files = (path for path in folder.iterdir() if path.is_file())
    try:
        return StatedSpec(Spec(classes=classes_beside(files)), [])
    except InputError:
        if is_needed:
            raise
        return StatedSpec(Spec(), [])


def _unread_warnings(home: Path) -> list[str]:
    if configs.read_config(home) or configs.has_processor(home):
        return []
    unread = (x for x in home.glob("[!.]*.json") if x.name != METADATA_FILE)
    return [
        f"{path.name}, beside the model, was not read. If it is a spec, give it as the spec."
        for path in sorted(unread)
        if not is_label_file(path)
    ][:1]
