from ninja import Router, Schema

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.web.access import fetch
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.workflows.renaming import rename

router = Router(tags=["Names"])


class Name(Schema):
    name: str


@router.put("/models/{int:model_id}/name", response=Name, auth=needs(ModelVersion, Role.LEAD))
def rename_model(request: SignedInRequest, model_id: int, body: Name) -> ModelVersion:
    model = fetch(request.user, ModelVersion, model_id, Role.LEAD)
    rename(request.user, model, body.name)
    return model


@router.put("/pools/{int:pool_id}/name", response=Name, auth=needs(Pool, Role.LEAD))
def rename_pool(request: SignedInRequest, pool_id: int, body: Name) -> Pool:
    pool = fetch(request.user, Pool, pool_id, Role.LEAD)
    rename(request.user, pool, body.name)
    return pool


@router.put("/queues/{int:queue_id}/name", response=Name, auth=needs(Queue, Role.LEAD))
def rename_queue(request: SignedInRequest, queue_id: int, body: Name) -> Queue:
    """With an empty name, the queue is called after its model and pool again."""
    queue = fetch(request.user, Queue, queue_id, Role.LEAD)
    rename(request.user, queue, body.name)
    return queue
