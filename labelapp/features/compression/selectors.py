"""What the page and the API show of a derived version."""

from ninja import Schema

from labelapp.core.classifiers.models import ModelVersion
from labelapp.features.compression.models import Derivation


class Size(Schema):
    bytes: int
    deflated_bytes: int


class AgreementOut(Schema):
    pool: int
    pool_name: str
    pool_size: int
    images: int
    agreed: int
    share: float
    is_current: bool


class DerivationOut(Schema):
    prune_percent: float
    int8: bool
    size: Size | None = None
    parent_size: Size | None = None
    weights: int | None = None
    zeros: int | None = None
    sparsity: float | None = None
    agreements: list[AgreementOut] = []


def derivation_of(model: ModelVersion) -> Derivation | None:
    return Derivation.objects.filter(model=model).select_related("model", "measuring_job").first()


def figures_of(derivation: Derivation) -> DerivationOut:
    model, recipe = derivation.model, derivation.recipe
    if not model.file:
        return DerivationOut(prune_percent=recipe.prune_percent, int8=recipe.int8)
    revisions = (each.revision for each in (model, model.parent) if each)
    in_force = {each.pk for each in revisions if each}
    return DerivationOut(
        prune_percent=recipe.prune_percent,
        int8=recipe.int8,
        size=Size(bytes=model.file_bytes, deflated_bytes=derivation.deflated_bytes),
        parent_size=Size(
            bytes=derivation.parent_bytes, deflated_bytes=derivation.parent_deflated_bytes
        ),
        weights=derivation.weights,
        zeros=derivation.zeros,
        sparsity=derivation.zeros / derivation.weights,
        agreements=[
            AgreementOut(
                pool=each.pool_id,
                pool_name=each.pool.name,
                pool_size=each.pool_size,
                images=each.images,
                agreed=each.agreed,
                share=each.agreed / each.images,
                is_current={each.revision_id, each.parent_revision_id} == in_force,
            )
            for each in derivation.agreements.select_related("pool").order_by("pool")
        ],
    )
