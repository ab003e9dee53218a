from django.http import FileResponse, Http404, JsonResponse
from ninja import Router, Schema

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.features.compression import downloads, services
from labelapp.features.compression.selectors import DerivationOut, derivation_of, figures_of
from labelapp.web.access import fetch
from labelapp.web.audit_log import logged_as
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Created, Number, Started, WholeNumber
from prioritization.compression.recipe import Recipe

router = Router(tags=["Models"])


class RecipeIn(Schema):
    prune_percent: Number = 0
    int8: bool = False
    name: str = ""
    pool: WholeNumber | None = None


class AgreementIn(Schema):
    pool: WholeNumber


@router.post("/models/{int:model_id}/derive", response=Created, auth=needs(ModelVersion))
@logged_as("Made a smaller version")
def derive_model(request: SignedInRequest, model_id: int, body: RecipeIn) -> Created:
    """Make a pruned or int8 version, or one that is both. `id` is the new model's.

    `prune_percent` of all convolution and dense weights become zero, the smallest first. `int8`
    stores them in 8 bits. The job also measures agreement with the parent on `pool`, by default
    the project's newest.
    """
    parent = fetch(request.user, ModelVersion, model_id)
    pool = None if body.pool is None else fetch(request.user, Pool, body.pool)
    recipe = Recipe(body.prune_percent, body.int8)
    model = services.derive(request.user, parent, recipe, body.name, pool)
    return Created(id=model.pk, job=model.job_id)


@router.get("/models/{int:model_id}/derivation", response=DerivationOut)
def get_derivation(request: SignedInRequest, model_id: int) -> DerivationOut:
    """A derived version's recipe and, once it is made, its figures. 404 for an uploaded model.

    `sparsity` is the share of `zeros` among the convolution and dense `weights`. Each agreement
    is of `images` drawn at random from the `pool_size` that the pool had. `is_current` is false
    once either model's spec has been corrected.
    """
    model = fetch(request.user, ModelVersion, model_id)
    if (derivation := derivation_of(model)) is None:
        raise Http404(f"{model.title} is not a pruned or int8 version of another model.")
    return figures_of(derivation)


@router.post("/models/{int:model_id}/agreement", response=Started, auth=needs(ModelVersion))
@logged_as("Measured a version's agreement")
def measure_agreement(request: SignedInRequest, model_id: int, body: AgreementIn) -> Started:
    """Measure how often a derived version predicts its parent's class on a pool, or do so again."""
    model, pool = fetch(request.user, ModelVersion, model_id), fetch(request.user, Pool, body.pool)
    return Started(job=services.request_agreement(model, pool).pk)


@router.get("/models/{int:model_id}/download")
@logged_as("Downloaded a model")
def download_model(request: SignedInRequest, model_id: int) -> FileResponse:
    """The model's file, for leads. Several files, or a Hub model, come as a zip."""
    return downloads.file_download(fetch(request.user, ModelVersion, model_id, Role.LEAD))


@router.get("/models/{int:model_id}/spec.json")
def download_spec(request: SignedInRequest, model_id: int) -> JsonResponse:
    """The spec in force with every key, and the classes under their present names."""
    return downloads.spec_download(fetch(request.user, ModelVersion, model_id))
