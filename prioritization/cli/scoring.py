"""The commands that score a pool: `rank` and `check`."""

import argparse
import csv
import dataclasses
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from prioritization.classifiers.formats import WEIGHT_SUFFIXES, model_format
from prioritization.classifiers.hub_names import hub_name, is_address, means_hub
from prioritization.classifiers.precision import FULL, PRECISIONS
from prioritization.classifiers.spec import Spec
from prioritization.cli.paths import check_out, require
from prioritization.cli.pool_scoring import (
    Model,
    ScoredPool,
    SecondOpinion,
    score_pool,
    score_table,
)
from prioritization.errors import InputError
from prioritization.exchange.predictions.detecting import TABLE_SUFFIXES, is_prediction_table
from prioritization.exchange.spreadsheet import as_text
from prioritization.labels import NO_PREDICTION, NO_PREDICTION_NAME, NO_ROW, UNLABELLED
from prioritization.ranking.methods import DEFAULT_METHOD, METHODS, get_method
from prioritization.signals.encoder_options import DEFAULT_CPU_IMAGES, DEFAULT_ENCODER

# On macOS, the OpenMP runtimes of torch and XGBoost crash when one process loads both.
_SCORE_IN_CHILD = sys.platform == "darwin"
_MODEL_SUFFIXES = (*WEIGHT_SUFFIXES, ".pt2", ".zip", *TABLE_SUFFIXES)


def define_check(check: argparse.ArgumentParser) -> None:
    check.set_defaults(run=_check)
    _add_inputs(check)
    check.add_argument(
        "--images",
        metavar="N",
        type=int,
        default=384,
        help="how many to draw at random (default: %(default)s)",
    )
    check.add_argument(
        "--no-second-opinion",
        action="store_true",
        help="check without the pretrained encoder, and its download",
    )


def _add_inputs(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "model",
        metavar="MODEL",
        help="an ONNX, safetensors or PyTorch file, a model's folder or zip, "
        "or a Hugging Face Hub address or name, such as microsoft/resnet-50. "
        "rank also takes a table of predictions",
    )
    command.add_argument(
        "pool",
        metavar="POOL",
        type=Path,
        help="a folder, a zip or tar archive, an npz or npy array, an IDX or Parquet file, "
        "or one image",
    )
    command.add_argument("--spec", type=Path, help="a JSON file of classes and preprocessing")
    command.add_argument(
        "--allow-code",
        action="store_true",
        help="open TorchScript, .pt2 and pickled modules, which can run code: only if you trust it",
    )
    command.add_argument(
        "--device", metavar="NAME", help="cpu, cuda or cuda:N (default: CUDA where it is available)"
    )


def define_rank(rank: argparse.ArgumentParser) -> None:
    rank.set_defaults(run=_rank)
    _add_inputs(rank)
    rank.add_argument("--out", type=Path, required=True, help="the CSV file to write")
    rank.add_argument(
        "--method",
        metavar="NAME",
        default=DEFAULT_METHOD,
        help=f"one of {', '.join(METHODS)} (default: %(default)s)",
    )
    rank.add_argument(
        "--reference",
        metavar="SET",
        type=Path,
        help="labelled images to learn from: a pool with labels in its arrays or columns, "
        "with class-named folders, or with a label file",
    )
    encoding = rank.add_mutually_exclusive_group()
    encoding.add_argument(
        "--second-opinion",
        metavar="NAME",
        nargs="?",
        const=DEFAULT_ENCODER,
        help=f"let auto's pretrained encoder embed every image, not {DEFAULT_CPU_IMAGES:,} at most "
        "on a CPU. NAME is a Hub name or a folder (default: %(const)s)",
    )
    encoding.add_argument(
        "--no-second-opinion",
        action="store_true",
        help="rank without the encoder, and its download",
    )
    rank.add_argument(
        "--precision",
        choices=PRECISIONS,
        default=FULL,
        help="half: float16 on a GPU, and float32 for close calls (default: %(default)s)",
    )
    for kind in ("input", "model"):
        rank.add_argument(
            f"--{kind}-mutants",
            metavar="N",
            type=int,
            help=f"prima's mutants for each {kind} rule, in place of the spec's",
        )


def _model(arguments: argparse.Namespace, **spec_changes: Any) -> Model:
    """A path that exists wins over a Hub name, and a mistyped file is not sent to the Hub."""
    name, path = arguments.model, Path(arguments.model)
    is_file_name = not means_hub(name) or (path.suffix in _MODEL_SUFFIXES and not is_address(name))
    is_local = is_file_name or path.exists()
    require(path if is_local else None, arguments.pool, arguments.spec)
    if is_local and not arguments.allow_code and (kind := model_format(path)).carries_code:
        raise InputError(
            f"{path} is {kind.value}, which can run code when it is opened. "
            "If you trust it, add --allow-code."
        )
    spec = dataclasses.replace(_read_spec(arguments.spec), **spec_changes)
    return Model(path if is_local else hub_name(name), spec, arguments.allow_code, arguments.device)


def _is_table(model: Model) -> bool:
    if not isinstance(model.source, Path) or not model.source.is_file():
        return False
    with model.source.open("rb") as file:
        return is_prediction_table(file, model.source.name)


def _check(arguments: argparse.Namespace) -> None:
    if arguments.images < 1:
        raise InputError("--images must be 1 or more.")
    model = _model(arguments)
    if _is_table(model):
        raise InputError("The check needs a model's weights, and this is a table of predictions.")

    from prioritization.cli.pool_checking import check_pool

    encoder = None if arguments.no_second_opinion else DEFAULT_ENCODER
    print(*check_pool(model, arguments.pool, arguments.images, encoder), sep="\n")


def _rank(arguments: argparse.Namespace) -> None:
    method, reference = get_method(arguments.method), arguments.reference
    given = {key: getattr(arguments, key) for key in ("input_mutants", "model_mutants")}
    counts = {key: count for key, count in given.items() if count is not None}
    model = dataclasses.replace(_model(arguments, **counts), precision=arguments.precision)
    require(reference)
    check_out(
        "--out", arguments.out, Path(arguments.model), arguments.pool, arguments.spec, reference
    )
    if reference and not method.learns:
        _warn(f"{method.title} does not learn, so --reference is unused.")
        reference = None
    named, second_opinion = arguments.second_opinion, None
    if method.name == "auto" and not arguments.no_second_opinion:
        second_opinion = SecondOpinion(named or DEFAULT_ENCODER, embeds_all=named is not None)
    elif named is not None:
        _warn(f"Only Auto uses the second opinion, so {method.title} ranks without it.")
    if counts and "mutants" not in method.stages:
        _warn(f"Only PRIMA uses mutants, so {method.title} ignores their counts.")

    score = partial(score_pool, model, method.stages)
    if _is_table(model):
        score = partial(score_table, model, method)
    task = (arguments.pool, reference, second_opinion)
    if _SCORE_IN_CHILD:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            pool = child.submit(score, *task).result()
    else:
        pool = score(*task)

    from prioritization.loop import rank

    no_labels = np.full(len(pool.file_names), UNLABELLED)
    ranking = rank(method.name, pool.signals, no_labels, reference=pool.reference)
    order = ranking.order[pool.signals["predicted"][ranking.order] != NO_ROW]
    _write_ranking(arguments.out, pool, order, ranking.scores)
    summary = ranking.report["summary"]
    if second_opinion:
        summary += f" The second opinion is {'in' if 'embedding' in pool.signals else 'missing'}."
    print(f"Ranked {len(order):,} images into {arguments.out}. {summary}")


def _warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)


def _read_spec(path: Path | None) -> Spec:
    try:
        return Spec.parse(path.read_bytes() if path else None)
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from error


def _write_ranking(out: Path, pool: ScoredPool, order: np.ndarray, scores: np.ndarray) -> None:
    predicted, confidence = pool.signals["predicted"], pool.signals["confidence"]
    names = dict(enumerate(pool.classes)) | {NO_PREDICTION: NO_PREDICTION_NAME}
    try:
        with out.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["rank", "file_name", "predicted", "confidence", "score"])
            for place, row in enumerate(order, start=1):
                texts = as_text(pool.file_names[row]), as_text(names[predicted[row]])
                sure = "" if np.isnan(confidence[row]) else str(confidence[row])
                writer.writerow([place, *texts, sure, str(scores[row])])
    except OSError as error:
        raise InputError(f"Cannot finish writing {out}: {error.strerror}.") from error
