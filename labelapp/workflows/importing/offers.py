"""Labels found in an upload. A folder's name may be a guess, so a lead decides if they count."""

from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs.models import Job, Task
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Offer, Pool
from labelapp.core.pools.proposals import labels_of, proposal_of, replace_proposal
from labelapp.core.projects.classes import class_names
from labelapp.workflows.importing.labels import (
    changes_of_import,
    label_jobs,
    start_label_job,
    store_imported_labels,
)
from prioritization.exchange.mapping import LabelMapping


@transaction.atomic
def change_mapping(user: User, offer: Offer, mapping: LabelMapping) -> None:
    """It changes what the offer would import, and stores no label."""
    lock_project(offer.project_id)
    offer.refresh_from_db()
    if offer.is_accepted:
        raise Conflict("These labels have been accepted. Undo their import, and send them again.")
    if not (proposal := proposal_of(offer)):
        raise Conflict("These labels have no mapping to change. Import them as a label file.")
    classes = list(class_names(offer.project_id).values())
    replace_proposal(offer, proposal.changed(mapping, classes))
    offer.save()
    record(user, "Mapped an upload's labels", _in_words(offer), offer.project)


@transaction.atomic
def accept_offer(user: User, offer: Offer) -> Job:
    """Accepting it again names the same job, and so undoes no later correction."""
    lock_project(offer.project_id)
    offer.refresh_from_db(fields=["job", "counts", "problems"])
    if not offer.images:
        raise Conflict(f"The offer has no usable labels. {offer.problems[0]}")
    if offer.job is None or not offer.is_accepted:
        offer.job = start_label_job(user, offer.segment.pool, Task.IMPORT_OFFER, offer_id=offer.pk)
        offer.save(update_fields=["job"])
    record(user, "Accepted an upload's labels", _in_words(offer), offer.project)
    return offer.job


@transaction.atomic
def decline_offer(user: User, offer: Offer) -> None:
    lock_project(offer.project_id)
    offer.refresh_from_db(fields=["job"])
    if offer.is_accepted:
        raise Conflict("These labels have been accepted. Undo their import first.")
    record(user, "Discarded an upload's labels", _in_words(offer), offer.project)
    offer.delete()


def _in_words(offer: Offer) -> str:
    return f"upload {offer.name or offer.segment.name}, pool {offer.segment.pool.name}"


def refuse_while_importing(offer: Offer) -> None:
    """Until other imports have ended, a page cannot say what accepting would change."""
    if job := label_jobs(offer.project_id).filter(state__in=Job.ACTIVE).first():
        raise Conflict(f'"{job.title}" is still running. Accept these labels once it has ended.')


def changes_of_offer(offer: Offer) -> dict[str, int]:
    """What accepting it now would do: how many images each `Change` would happen to."""
    return changes_of_import(offer.segment.pool, labels_of(offer))


def import_offer(work: Work, *, offer_id: int, pool_id: int, user_id: int) -> None:
    labels = labels_of(Offer.objects.get(pk=offer_id))
    store_imported_labels(work, Pool.objects.get(pk=pool_id), labels, user_id=user_id)
    work.report(len(labels), len(labels))
