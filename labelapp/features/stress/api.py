from ninja import Router, Schema
from pydantic import ConfigDict

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.features.stress.services import (
    DEFAULT_FAILURE_SHARE,
    DEFAULT_MAX_IMAGES,
    create_stress_pool,
)
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Created, Number, WholeNumber

router = Router(tags=["Pools"])


class NewStressPool(Schema):
    model_config = ConfigDict(extra="forbid")

    model: WholeNumber
    pool: WholeNumber
    scenario: str
    name: str = ""
    max_images: WholeNumber = DEFAULT_MAX_IMAGES
    failure_share: Number = DEFAULT_FAILURE_SHARE
    flips: bool = False


@router.post("/stress-pools", response=Created)
@logged_as("Made a stress pool")
def add_stress_pool(request: SignedInRequest, body: NewStressPool) -> Created:
    """From `pool`'s labelled images, by `original`, `rotate`, `jsma`, `cw` or `mix`."""
    pool, job = create_stress_pool(
        request.user,
        fetch(request.user, Pool, body.pool, Role.LEAD),
        fetch(request.user, ModelVersion, body.model),
        **body.model_dump(exclude={"model", "pool"}),
    )
    return Created(id=pool.pk, job=job.pk)
