"""What a lead looks over before labelling, from the sample of the preprocessing check."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import F

from labelapp.core.classifiers.models import Check, Revision
from labelapp.core.classifiers.outputs import are_unnamed
from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.projects.classes import class_names, label_names
from labelapp.workflows.preprocessing.outcome import outcome_of
from labelapp.workflows.specs.first_classes import has_stand_ins
from prioritization.classifiers.clues import LEAST_IMAGES
from prioritization.classifiers.evidence import Evidence, Trial
from prioritization.classifiers.output_names import FolderNames, names_from_folders
from prioritization.classifiers.presets import CURRENT, recommend, same_normalisation
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.symptoms import collapsed_class
from prioritization.classifiers.verdicts import judge
from prioritization.exchange.class_folders import folder_labels
from prioritization.labels import UNLABELLED

_SHOWN = 12
_SHOWN_FOR_AN_OUTPUT = 3
_MOST_OUTPUTS_SHOWN = 60
_NAMES_READ = 20_000


@dataclass(frozen=True)
class Output:
    stand_in: str
    name: str  # as proposed
    entries: list[Entry]  # some that the model gives this output


@dataclass(frozen=True)
class FirstLook:
    presets: list[str]
    preset: str  # that the predictions are shown under
    suggested: str  # CURRENT, unless another looks better
    states_preprocessing: bool
    has_assumed_order: bool  # Outputs without names took the project's classes in order.
    predictions: list[tuple[Entry, str]]
    is_collapsed: bool
    outputs: list[Output]  # none unless the classes have yet to be named
    folders: FolderNames | None  # where the proposed names come from
    folder_agreement: float | None  # of the predictions with class folders, if there are any

    @property
    def shows_each_output(self) -> bool:
        return 0 < len(self.outputs) <= _MOST_OUTPUTS_SHOWN


def first_look(check: Check, revision: Revision, wanted: str | None) -> FirstLook | None:
    """Under the `wanted` preset, or else the likeliest. None until enough images were tried."""
    if (so_far := _evidence_so_far(check, revision)) is None:
        return None
    (evidence, drawn), project = so_far, revision.model.project
    found = check.pool.entries.filter(index__in=drawn).select_related("image")
    by_index = {each.index: each for each in found}
    entries = [by_index[index] for index in drawn]
    files = [each.file_name for each in entries]
    under = dict(zip(evidence.names, evidence.predictions[:, : len(drawn)], strict=True))
    names = label_names(project.pk)
    classes = [names[each] for each in revision.class_ids]

    needs_names, folders = has_stand_ins(project), None
    if needs_names:
        some = list(_some_file_names(check.pool))
        proposals = (names_from_folders(some, files, x, len(classes)) for x in under.values())
        folders = max(filter(None, proposals), key=lambda each: each.agreement, default=None)
        labels = folders.outputs if folders else np.full(len(files), UNLABELLED)
    else:
        in_folders = folder_labels(files, classes).labels
        labels = np.array([in_folders.get(row, UNLABELLED) for row in range(len(files))])
    is_known = labels >= 0
    by_folders = recommend(under, labels) if len(under) > 1 and is_known.any() else None
    is_stated = bool(revision.given.keys() & {"scale", "mean", "std"}) or not same_normalisation(
        Spec.parse(revision.spec), Spec()
    )
    suggested = by_folders or _likeliest(evidence, is_stated=is_stated)
    preset = wanted if wanted and wanted in under else CURRENT if is_stated else suggested
    predicted = under[preset]

    own_names = revision.spec.get("classes")
    is_unnamed = not own_names or are_unnamed(own_names, class_names(project.pk).values())
    shown = revision.classes_of(predicted[:_SHOWN]).tolist()
    return FirstLook(
        presets=list(under),
        preset=preset,
        suggested=suggested,
        states_preprocessing=is_stated,
        has_assumed_order=is_unnamed and not needs_names,
        predictions=[(entry, names[each]) for entry, each in zip(entries, shown, strict=False)],
        is_collapsed=collapsed_class(predicted, len(classes)) is not None,
        outputs=_outputs(classes, folders, entries, predicted, under) if needs_names else [],
        folders=folders,
        folder_agreement=float((labels == predicted)[is_known].mean()) if is_known.any() else None,
    )


def _evidence_so_far(check: Check, revision: Revision) -> tuple[Evidence, list[int]] | None:
    """With the indices of its sample. A whole check takes too long for someone who waits."""
    if outcome := outcome_of(check, revision):
        return outcome.evidence, check.result["drawn"]
    kept = check.trial
    if kept.get("revision") != revision.pk or not kept["outputs"]:
        return None
    trial = Trial.from_json(kept["outputs"])
    if len(trial) < min(LEAST_IMAGES, len(kept["drawn"])):
        return None
    labels, is_fair = np.full(len(trial), UNLABELLED), np.zeros(len(trial), bool)
    evidence = Evidence.of(trial, None, labels, is_fair, class_count=len(revision.class_ids))
    return evidence, kept["drawn"][: len(trial)]


def _likeliest(evidence: Evidence, *, is_stated: bool) -> str:
    """A stated spec stands until it is shown wrong. A mere default has no such claim."""
    verdict = judge(evidence)
    if is_stated or verdict.leader != CURRENT:
        return verdict.leader
    scores = dict(zip(evidence.names, evidence.scores, strict=True))
    return max([CURRENT, *verdict.rivals], key=scores.__getitem__)


def _outputs(
    stand_ins: list[str],
    folders: FolderNames | None,
    entries: list[Entry],
    predicted: np.ndarray,
    under: dict[str, np.ndarray],
) -> list[Output]:
    """Each with its clearest images: those on which most presets agree."""
    rows = np.argsort(-(np.stack(list(under.values())) == predicted).sum(axis=0), kind="stable")
    return [
        Output(
            stand_in,
            folders.names[output] if folders else "",
            [entries[row] for row in rows[predicted[rows] == output][:_SHOWN_FOR_AN_OUTPUT]],
        )
        for output, stand_in in enumerate(stand_ins)
    ]


def _some_file_names(pool: Pool) -> Iterator[str]:
    """Evenly spaced, which finds more of the folders than a random sample would."""
    spaced = pool_entries(pool).alias(rest=F("index") % (pool.size // _NAMES_READ + 1))
    return spaced.filter(rest=0).values_list("file_name", flat=True).iterator()
