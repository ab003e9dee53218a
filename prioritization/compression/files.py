"""From a model in any format that loads, to a file with its pruned or int8 version."""

import contextlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import onnx
import safetensors.torch
from onnx import numpy_helper

from prioritization.classifiers import configs, folders
from prioritization.classifiers.code_files import open_with_code
from prioritization.classifiers.formats import Format, model_format
from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.onnx_file import SPEC_KEY, read_onnx
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.torch_backend import TorchClassifier
from prioritization.classifiers.weight_files import INT8_SUFFIX, Weights, stored_weights
from prioritization.compression.onnx_kernels import kernels_of
from prioritization.compression.onnx_models import LEVELS_SUFFIX, prune_onnx, quantise_onnx
from prioritization.compression.recipe import Recipe
from prioritization.compression.torch_models import kernel_names, prune_tensors, quantise_tensors
from prioritization.compression.weights import Count, count
from prioritization.errors import InputError

_CONFIGS = ("config.json", "preprocessor_config.json", "processor_config.json")


class Compressed(NamedTuple):
    path: Path
    weights: int  # of convolutions and dense layers
    zeros: int  # among those


def compress(
    source: Path,
    folder: Path,
    recipe: Recipe,
    spec: Spec | None = None,
    *,
    allow_code: bool = False,
) -> Compressed:
    """Write the new version into an empty `folder`. It loads with the same `spec`.

    ONNX and the formats with code become one ONNX file that carries its spec.
    A state dict becomes safetensors, and a Hugging Face or timm folder a zip of such a folder.
    """
    parent = load_classifier(source, spec, device="cpu", allow_code=allow_code)
    kind = model_format(source)
    with contextlib.ExitStack() as stack:
        if kind is Format.ZIPPED_FOLDER:
            source = stack.enter_context(folders.unpacked(source))
        files = folders.weight_files(source) if source.is_dir() else [source]
        if kind.carries_code:
            content = open_with_code(source, kind, spec or Spec())
        elif isinstance(parent, TorchClassifier):
            content = stored_weights(*files)
        else:
            content = read_onnx(files[0])
        if isinstance(content, onnx.ModelProto):
            return _write_onnx(content, parent, recipe, folder)
        result = _write_weights(content, parent, recipe, folder)
        if source.is_dir() and configs.read_config(files[0].parent):
            return result._replace(path=_zipped_with_configs(result.path, files[0].parent))
        return result


def deflated_size(path: Path) -> int:
    """In bytes. Pruned weights take as much room as any, until the file is compressed."""
    packer, size = zlib.compressobj(), 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            size += len(packer.compress(block))
    return size + len(packer.flush())


def _write_onnx(
    model: onnx.ModelProto, parent: Classifier, recipe: Recipe, folder: Path
) -> Compressed:
    before = count([kernel.values for kernel in kernels_of(model.graph)])
    model = prune_onnx(model, recipe.prune_percent)
    kernels = [kernel.values for kernel in kernels_of(model.graph)]
    if recipe.int8:
        model = quantise_onnx(model)
        stored = (x for x in model.graph.initializer if x.name.endswith(LEVELS_SUFFIX))
        kernels = list(map(numpy_helper.to_array, stored))
    after = _changed(before, count(kernels), recipe)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | {SPEC_KEY: json.dumps(parent.spec.stated())})
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return Compressed(path, *after)


def _write_weights(
    weights: Weights, parent: Classifier, recipe: Recipe, folder: Path
) -> Compressed:
    assert isinstance(parent, TorchClassifier)
    names = kernel_names(weights.tensors, parent.module)
    before = count([weights.tensors[name].float().numpy() for name in names])
    tensors = prune_tensors(weights.tensors, names, recipe.prune_percent)
    if recipe.int8:
        tensors, names = quantise_tensors(tensors, names), [name + INT8_SUFFIX for name in names]
    after = _changed(before, count([tensors[name].float().numpy() for name in names]), recipe)
    metadata = {"format": "pt"}  # transformers asks for it
    if parent.spec.classes:
        metadata["classes"] = repr(list(parent.spec.classes))
    # Under the usual name, from_pretrained would draw the weights that it misses at random.
    path = folder / ("model.int8.safetensors" if recipe.int8 else "model.safetensors")
    # Copies, as the format refuses tensors that share memory.
    copies = {name: x.contiguous().clone() for name, x in tensors.items()}
    safetensors.torch.save_file(copies, path, metadata)
    return Compressed(path, *after)


def _changed(before: Count, after: Count, recipe: Recipe) -> Count:
    if after == before and not recipe.int8:
        raise InputError(
            f"Pruning {recipe.prune_percent:.10g}% would change nothing: {before.zeros:,} of the "
            f"model's {before.weights:,} weights are zero already. Prune more."
        )
    return after


def _zipped_with_configs(weights: Path, home: Path) -> Path:
    path = weights.with_name("model.zip")
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in (weights, *(home / name for name in _CONFIGS if (home / name).is_file())):
            archive.write(file, file.name)
    weights.unlink()
    return path
