from typing import Annotated, Any, Literal

from ninja import Field, Router, Schema
from pydantic import ConfigDict, StrictBool

from labelapp.base.transactions import repeatable
from labelapp.core.labeling import reviewing
from labelapp.core.labeling.models import Outcome
from labelapp.core.labeling.selectors import settings_of
from labelapp.core.labeling.succession import serving_settings
from labelapp.core.pools.models import Image
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.features.quality.chosen_gold import choose_gold, chosen_gold
from labelapp.features.quality.people import Team, team_of
from labelapp.features.quality.progress import progress_of
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import AuditShare, LongList, Number, ShortList, WholeNumber
from labelapp.workflows.queues.configuring import (
    MAX_BUDGET,
    MAX_GOLD_SHARE,
    MAX_INSTRUCTIONS,
    configure,
    current_settings,
)
from prioritization.errors import InputError

router = Router(tags=["Running the work"])


class SettingsIn(Schema):
    model_config = ConfigDict(extra="forbid")  # a misspelt setting must not pass for done

    state: Literal["open", "paused", "closed"] = "open"
    instructions: str = Field("", max_length=MAX_INSTRUCTIONS)
    show_prediction: StrictBool = False
    budget: Annotated[WholeNumber, Field(ge=0, le=MAX_BUDGET)] | None = Field(
        None, description="The most answers to ask for, second and gold ones included."
    )
    assignees: ShortList[str] = Field([], description="User names. Empty lets every member label.")
    audit_share: AuditShare = Field(None, ge=0, le=1)
    second_share: Number = Field(0, ge=0, le=1)
    second_for_bugs: StrictBool = False
    gold_share: Number = Field(0, ge=0, le=MAX_GOLD_SHARE)
    gold_from_reviews: StrictBool = True
    gold_from_imports: StrictBool = True
    gold_files: LongList[str] = Field(
        [], description="Labelled images chosen as gold, by file name."
    )


class SettingsOut(SettingsIn):
    spent: int = Field(description="Answers that count against the budget.")
    seconds_waiting: int = Field(description="Images that wait for a second answer.")
    gold_images: int


class InstructionsOut(Schema):
    instructions: str
    state: str


class ReviewIn(Schema):
    label: str | None = None
    outcome: Literal["class", "none_of_these", "cannot_tell"] = "class"


class LabelOut(Schema):
    image: int
    outcome: str
    label: str | None


class DisputeOut(Schema):
    image: int = Field(alias="entry.image_id")
    file_name: str = Field(alias="entry.file_name")
    image_url: str = Field(alias="entry.image.url")
    preview_url: str = Field(alias="entry.image.preview_url")
    thumbnail_url: str = Field(alias="entry.image.thumbnail_url")
    opinions: list[reviewing.Opinion]
    is_suspect: bool = Field(description="Not disputed: a lead sent its label to Review.")


class DisputesOut(Schema):
    count: int
    disputes: list[DisputeOut]


@router.get("/queues/{int:queue_id}/settings", response=SettingsOut)
def get_settings(request: SignedInRequest, queue_id: int) -> dict[str, Any]:
    """For leads."""
    return _settings(fetch(request.user, Queue, queue_id, Role.LEAD))


@router.patch("/queues/{int:queue_id}/settings", response=SettingsOut, auth=needs(Queue, Role.LEAD))
@logged_as("Changed a queue's settings")
def change_settings(request: SignedInRequest, queue_id: int, body: SettingsIn) -> dict[str, Any]:
    """For leads. Only the settings sent change, and all of them or none."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)

    @repeatable
    def save() -> None:
        configure(request.user, queue, body.model_dump(exclude_unset=True, exclude={"gold_files"}))
        if "gold_files" in body.model_fields_set:
            choose_gold(request.user, queue, body.gold_files)

    save()
    return _settings(queue)


@router.get("/queues/{int:queue_id}/instructions", response=InstructionsOut)
def get_instructions(request: SignedInRequest, queue_id: int) -> Any:
    """What every member may read of the settings. After a switch, the new queue's instructions."""
    queue = fetch(request.user, Queue, queue_id)
    return {"instructions": serving_settings(queue).instructions, "state": settings_of(queue).state}


@router.get("/queues/{int:queue_id}/disputes", response=DisputesOut)
def list_disputes(request: SignedInRequest, queue_id: int) -> dict[str, Any]:
    """For leads: how many of the pool's entries wait in Review, and the first 100 of them."""
    entries = reviewing.entries_to_review(fetch(request.user, Queue, queue_id, Role.LEAD).pool)
    return {"count": entries.count(), "disputes": reviewing.with_opinions(list(entries[:100]))}


@router.post("/images/{int:image_id}/review", response=LabelOut, auth=needs(Image, Role.LEAD))
def review_image(request: SignedInRequest, image_id: int, body: ReviewIn) -> LabelOut:
    """For leads: set any image's label, with a class name as `label` or with another `outcome`.

    It wins over every answer, in every queue, until another review replaces it.
    """
    image = fetch(request.user, Image, image_id, Role.LEAD)
    if (body.outcome == Outcome.CLASS) != (body.label is not None):
        raise InputError('Give either a class name as "label", or another "outcome".')
    label = reviewing.review(request.user, image, Outcome(body.outcome), body.label or "")
    name = label.category.name if label.category else None
    return LabelOut(image=image.pk, outcome=label.state, label=name)


@router.get("/queues/{int:queue_id}/people", response=Team)
def get_people(request: SignedInRequest, queue_id: int) -> Team:
    """For leads: each person's speed, gold accuracy and agreement, and Krippendorff's alpha."""
    return team_of(fetch(request.user, Queue, queue_id, Role.LEAD))


def _settings(queue: Queue) -> dict[str, Any]:
    return current_settings(queue) | progress_of(queue) | {"gold_files": chosen_gold(queue)}
