"""Finds the labels in an upload of images: in its data set, its tables and its folders."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from django.conf import settings

from labelapp.core.pools.models import Offer, Segment
from labelapp.core.pools.models import Pool as StoredPool
from labelapp.core.pools.proposals import set_proposal
from labelapp.core.projects.classes import class_names
from labelapp.workflows.importing.manifest import Manifest
from prioritization.errors import InputError
from prioritization.exchange.class_folders import folder_proposal
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.label_files import LabelReader
from prioritization.exchange.mapping import Proposal
from prioritization.exchange.reading import is_sample_submission
from prioritization.exchange.rows import Target
from prioritization.images.pools import Pool

MOST_TABLES = 10


def find_offers(segment: Segment, manifest: Manifest, upload: Pool) -> list[Offer]:
    """Unsaved."""
    target = Target(FileIndex(manifest.names), manifest.classes, settings.POOL_LIMITS)

    def offer(source: Offer.Source, found: Proposal | InputError, name: str = "") -> Offer:
        made = Offer(project_id=segment.pool.project_id, segment=segment, source=source, name=name)
        if isinstance(found, Proposal):
            set_proposal(made, found, np.array(manifest.indices))
        else:
            made.pairs, made.counts, made.problems = b"", [], [str(found)]
        return made

    def read(files: Collection[str]) -> Proposal | InputError:
        try:
            return LabelReader(upload.source, replace(target, label_files=files)).proposal()
        except InputError as error:  # It must not cost the images.
            return error

    offers = []
    if own := manifest.proposal():
        offers.append(offer(Offer.Source.FILE, own))
    if upload.label_files:
        offers.append(offer(Offer.Source.FILE, read(upload.label_files)))
    names = (name for name in upload.tables if not is_sample_submission(name))
    tables = {x: read([x]) for x in sorted(names, key=lambda x: x.count("/"))[:MOST_TABLES]}
    usable = {name: found for name, found in tables.items() if isinstance(found, Proposal)}
    offers += [offer(Offer.Source.FILE, found, name) for name, found in usable.items()]
    if folders := folder_proposal(manifest.names, manifest.classes):
        offers.append(offer(Offer.Source.FOLDERS, folders))
    # A table may be about anything, so its faults matter only if no labels were found.
    return offers or [offer(Offer.Source.FILE, found, name) for name, found in tables.items()][:1]


def offer_folders(pool: StoredPool) -> None:
    """For a pool that was imported before the classes had their names."""
    classes = list(class_names(pool.project_id).values())
    for segment in pool.segments.filter(is_complete=True):
        if segment.offers.filter(source=Offer.Source.FOLDERS).exists():
            continue
        names = list(segment.entries.order_by("index").values_list("file_name", flat=True))
        if found := folder_proposal(names, classes):
            offer = Offer(project_id=pool.project_id, segment=segment, source=Offer.Source.FOLDERS)
            set_proposal(offer, found, segment.start + np.arange(len(names)))
            offer.save()
