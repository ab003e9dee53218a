"""An offer's mapping, stored by class id so that it outlasts changes to the classes."""

from collections import Counter
from dataclasses import asdict, replace

import numpy as np

from labelapp.core.pools.models import Offer
from labelapp.core.projects.classes import STORED_NO_CLASS, class_names
from prioritization.exchange.label_map import LabelMap
from prioritization.exchange.mapping import Proposal, Reading, Value
from prioritization.labels import NO_CLASS, UNLABELLED

_PAIR = np.dtype(("<i8", 2))
_CODE = np.dtype("<i4")


def set_proposal(offer: Offer, proposal: Proposal, entries: np.ndarray) -> None:
    """Without saving. `entries` gives the index of the entry that each code is about."""
    ids = _class_ids(offer.project_id) | {UNLABELLED: UNLABELLED}
    readings = [
        replace(each, values=[replace(value, label=ids[value.label]) for value in each.values])
        for each in proposal.readings
    ]
    offer.question, offer.problems = proposal.question, proposal.reading.all_problems()
    offer.proposal = {
        "headings": proposal.headings,
        "rows": proposal.rows,
        "readings": list(map(asdict, readings)),
        "chosen": proposal.chosen,
    }
    is_named = (proposal.codes >= 0).any(axis=0)
    offer.codes = np.vstack([entries, proposal.codes])[:, is_named].astype(_CODE).tobytes()
    given = replace(proposal, readings=readings).labels()
    is_labelled = given != UNLABELLED
    offer.pairs = np.stack([entries, given], axis=1)[is_labelled].astype(_PAIR.base).tobytes()
    offer.counts = Counter(given[is_labelled].tolist()).most_common()


def proposal_of(offer: Offer) -> Proposal | None:
    """For showing: it has no codes. None if the labels cannot be mapped in another way."""
    if not (stored := offer.proposal):
        return None
    positions = _positions(offer.project_id) | {UNLABELLED: UNLABELLED}
    readings = []
    for each in stored["readings"]:
        values = [Value(**x | {"label": positions[x["label"]]}) for x in each["values"]]
        readings.append(Reading(**each | {"values": values}))
    no_codes = np.zeros((len(readings), 0), _CODE)
    headings, rows = stored["headings"], stored["rows"]
    return Proposal(offer.question, headings, rows, readings, no_codes, stored["chosen"])


def replace_proposal(offer: Offer, changed: Proposal) -> None:
    """Like `set_proposal`, for one that came from `proposal_of`."""
    stored = np.frombuffer(offer.codes or b"", _CODE).reshape(len(changed.readings) + 1, -1)
    set_proposal(offer, replace(changed, codes=stored[1:]), stored[0])


def labels_of(offer: Offer) -> LabelMap:
    """Class positions by entry index."""
    positions, pairs = _positions(offer.project_id), np.frombuffer(offer.pairs, _PAIR)
    return LabelMap((int(index), positions[class_id]) for index, class_id in pairs)


def _class_ids(project_id: int) -> dict[int, int]:
    """By position, as the library's readers give classes."""
    return dict(enumerate(class_names(project_id))) | {NO_CLASS: STORED_NO_CLASS}


def _positions(project_id: int) -> dict[int, int]:
    return {class_id: position for position, class_id in _class_ids(project_id).items()}
