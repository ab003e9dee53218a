from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from ninja import Field, File, Form, Router, Schema, UploadedFile

from labelapp.core.accounts.models import User
from labelapp.core.jobs.models import Job
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools import selectors
from labelapp.core.pools.models import Offer, Pool
from labelapp.core.pools.proposals import proposal_of
from labelapp.core.pools.services import add_images, check_may_add, upload_pool
from labelapp.core.projects.classes import class_names
from labelapp.core.projects.models import Project, Role
from labelapp.features.pools.imports import Import, fetch_import, imports_of
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import checked_by, needs
from labelapp.web.requests import SignedInRequest, sent_file
from labelapp.web.schemas import Created, Started
from labelapp.workflows.importing import offers, undoing
from labelapp.workflows.importing.labels import upload_labels
from prioritization.exchange.mapping import LabelMapping

router = Router(tags=["Pools"])

# Routes declare `file` and `file_upload` for the OpenAPI page, and `sent_file` reads them.


class RejectedFile(Schema):
    file_name: str
    reason: str


class SegmentOut(Schema):
    id: int
    name: str
    images: int = Field(alias="size")
    folder: str
    job: int = Field(alias="job_id")
    created_at: datetime = Field(alias="job.created_at")


class PoolOut(Schema):
    id: int
    name: str
    images: int
    labelled: int
    duplicates: int
    rejected: list[RejectedFile]
    segments: list[SegmentOut]


class Changes(Schema):
    """Numbers of images. Copies of one image count once."""

    added: int = Field(description="They have no label, and would get one.")
    changed: int = Field(description="Their label would become another.")
    removed: int = Field(description="They would have no label, and be asked about.")
    disputed: int = Field(description="They would become disputes.")
    undisputed: int = Field(description="Their dispute would end.")
    unchanged: int


class ImportOut(Schema):
    id: int = Field(alias="job.pk", description="That of its job.")
    name: str
    by: str | None
    created_at: datetime = Field(alias="job.created_at")
    state: Job.State = Field(alias="job.state")
    images: int
    undone: bool = Field(alias="is_undone")


class Mapping(Schema):
    file_column: str | None = Field(None, description="Empty in a format that has no columns.")
    label_column: str | None = None
    values: dict[str, str | None] = Field({}, description="Each value's class. Null: no label.")


class Preview(Schema):
    headings: list[str]
    rows: list[list[str]] = Field(description="The first few.")
    columns: list[tuple[str, str]] = Field(description="The file and label columns to choose from.")


class OfferOut(Schema):
    id: int
    segment: int = Field(alias="segment_id")
    source: Offer.Source
    name: str = Field(description="Of its file, where several could be meant.")
    question: str | None = Field(description="Why the mapping is not certain, if it is not.")
    mapping: Mapping | None = Field(description="What accepting would use.")
    preview: Preview | None
    images: int
    classes: dict[str, int]
    problems: list[str]
    accepted: bool = Field(alias="is_accepted")
    changes: Changes | None = Field(description="What accepting would do now. Null once accepted.")

    @staticmethod
    def resolve_changes(offer: Offer) -> dict[str, int] | None:
        return None if offer.is_accepted else offers.changes_of_offer(offer)

    @staticmethod
    def resolve_question(offer: Offer) -> str | None:
        return offer.question or None

    @staticmethod
    def resolve_mapping(offer: Offer) -> LabelMapping | None:
        if not (proposal := proposal_of(offer)):
            return None
        return proposal.mapping(list(class_names(offer.project_id).values()))

    @staticmethod
    def resolve_preview(offer: Offer) -> dict[str, object] | None:
        if not (proposal := proposal_of(offer)):
            return None
        columns = [(each.file_column, each.label_column) for each in proposal.readings]
        return {"headings": proposal.headings, "rows": proposal.rows, "columns": columns}

    @staticmethod
    def resolve_classes(offer: Offer) -> dict[str, int]:
        return selectors.counts_by_class(offer)


def _may_add(user: User, pool_id: int) -> None:
    check_may_add(user, fetch(user, Pool, pool_id))


@router.post("/projects/{int:project_id}/pools", response=Created, auth=needs(Project))
@logged_as("Uploaded a pool")
def add_pool(
    request: SignedInRequest,
    project_id: int,
    file: File[UploadedFile | None] = None,
    file_upload: Form[str] = "",
    name: Form[str] = "",
    with_labels: Form[bool] = True,
) -> Created:
    """A zip, tar, npz, npy, IDX or Parquet file, or one image: as `file`, or as an upload's id.

    The labels that a data set holds are imported too, if a lead sends it and `with_labels` is true.
    Otherwise they are only offered, like class folders and an archive's label file: see
    `/pools/{id}/offers`.
    """
    project = fetch(request.user, Project, project_id)
    with sent_file(request) as sent:
        pool, job = upload_pool(request.user, project, sent, name=name, with_labels=with_labels)
    return Created(id=pool.pk, job=job.pk)


@router.post("/pools/{int:pool_id}/images", response=Created, auth=checked_by(_may_add))
@logged_as("Added images")
def add_pool_images(
    request: SignedInRequest,
    pool_id: int,
    file: File[UploadedFile | None] = None,
    file_upload: Form[str] = "",
    with_labels: Form[bool] = True,
) -> Created:
    """Add images in any pool format, as a lead or the pool's uploader. `id` is the new segment's.

    The pool's queues are scored again when the job is done, and nothing changes if it fails. A
    file that the pool already has is left out. If a name is taken by another image, all the new
    names gain a folder such as `upload-2/`, and the job's `warnings` say so.
    """
    pool = fetch(request.user, Pool, pool_id)
    with sent_file(request) as sent:
        segment = add_images(request.user, pool, sent, with_labels=with_labels)
    return Created(id=segment.pk, job=segment.job_id)


@router.get("/pools/{int:pool_id}", response=PoolOut)
def get_pool(request: SignedInRequest, pool_id: int) -> dict[str, object]:
    """`duplicates` counts the images that repeat another's bytes. A segment: an upload or sync."""
    pool = fetch(request.user, Pool, pool_id)
    return {
        "id": pool.pk,
        "name": pool.name,
        "images": pool.size,
        "labelled": labelled_entries(pool).count(),
        "duplicates": selectors.count_duplicates(pool),
        "rejected": selectors.rejections_of(pool),
        "segments": selectors.segments_of(pool),
    }


@router.post("/pools/{int:pool_id}/labels", response=Started, auth=needs(Pool, Role.LEAD))
@logged_as("Imported labels")
def add_labels(
    request: SignedInRequest,
    pool_id: int,
    file: File[UploadedFile | None] = None,
    file_upload: Form[str] = "",
    segment: Form[int | Literal["all"] | None] = None,
) -> Started:
    """Import a label file of any format. Rows that cannot be used are in the job's `warnings`.

    If the file has no certain reading, the job fails with the cause and stores no label. A proposed
    mapping is then among `/pools/{id}/offers`.

    `segment` is needed only where two uploads used the same names: a segment's id if the file
    names the images as that upload did, or `all` if it names them as the pool does.
    """
    pool = fetch(request.user, Pool, pool_id, Role.LEAD)
    with sent_file(request) as sent:
        return Started(job=upload_labels(request.user, pool, sent, segment).pk)


@router.get("/pools/{int:pool_id}/imports", response=list[ImportOut])
def list_imports(request: SignedInRequest, pool_id: int) -> list[Import]:
    """Label files, accepted offers and uploads that stored labels, the newest first."""
    return imports_of(fetch(request.user, Pool, pool_id, Role.LEAD))


@router.get("/imports/{int:job_id}/undo", response=Changes)
def check_undo(request: SignedInRequest, job_id: int) -> dict[str, int]:
    """What undoing the import would do now."""
    return undoing.changes_of_undo(fetch_import(request.user, job_id))


@router.post("/imports/{int:job_id}/undo", response=Started)
def undo_import(request: SignedInRequest, job_id: int) -> Started:
    """Take back an import that has ended, by its job's id. A repeated call names the same job.

    What it replaced comes back. Images, people's answers, reviews and other imports stay.
    """
    return Started(job=undoing.start_undo(request.user, fetch_import(request.user, job_id)).pk)


@router.get("/pools/{int:pool_id}/offers", response=list[OfferOut])
def list_offers(request: SignedInRequest, pool_id: int) -> QuerySet[Offer]:
    """Labels that came with the pool's uploads, and label files whose mapping is not certain."""
    return selectors.offers_of(fetch(request.user, Pool, pool_id, Role.LEAD))


@router.post("/offers/{int:offer_id}/mapping", response=OfferOut, auth=needs(Offer, Role.LEAD))
def change_mapping(request: SignedInRequest, offer_id: int, body: Mapping) -> Offer:
    """Change what accepting would import. What the body leaves out stays as it is."""
    offer = fetch(request.user, Offer, offer_id, Role.LEAD)
    offers.change_mapping(request.user, offer, LabelMapping(**body.dict()))
    return offer


@router.post("/offers/{int:offer_id}/accept", response=Started)
def accept_offer(request: SignedInRequest, offer_id: int) -> Started:
    """Confirm the mapping, and import the labels. A repeated call names the same job."""
    offer = fetch(request.user, Offer, offer_id, Role.LEAD)
    return Started(job=offers.accept_offer(request.user, offer).pk)


@router.delete("/offers/{int:offer_id}", response={204: None})
def decline_offer(request: SignedInRequest, offer_id: int) -> None:
    """Forget labels that have not been accepted."""
    offers.decline_offer(request.user, fetch(request.user, Offer, offer_id, Role.LEAD))
