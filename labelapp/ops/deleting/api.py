from ninja import Path, Router, Schema

from labelapp.core.projects.models import Role
from labelapp.ops.deleting.kinds import KINDS, Consequences, consequences
from labelapp.ops.deleting.services import delete
from labelapp.ops.deleting.views import fetch_deletable
from labelapp.web.authentication import needs
from labelapp.web.requests import SignedInRequest

router = Router(tags=["Deleting"])


class Confirmation(Schema):
    confirm: str


class ConsequencesOut(Confirmation):
    goes: list[str]
    stays: list[str]


def _add_routes(noun: str) -> None:
    path, row_id = f"/{noun}s/{{int:{noun}_id}}/delete", Path(..., alias=f"{noun}_id")

    def preview(request: SignedInRequest, pk: int = row_id) -> Consequences:
        """Admins only. What deleting it would remove and keep, and the name that confirms it."""
        return consequences(fetch_deletable(request, noun, pk))

    def carry_out(request: SignedInRequest, body: Confirmation, pk: int = row_id) -> Consequences:
        """Admins only; `confirm` is its name. Cancels its jobs and removes its files, for good.

        Only deleting a project deletes labels or answers.
        """
        target = fetch_deletable(request, noun, pk)
        told = consequences(target)
        delete(request.user, target, body.confirm)
        return told

    preview.__name__, carry_out.__name__ = f"preview_deleting_{noun}", f"delete_{noun}"
    router.get(path, response=ConsequencesOut)(preview)
    router.post(path, response=ConsequencesOut, auth=needs(KINDS[noun], Role.ADMIN))(carry_out)


for _noun in KINDS:
    _add_routes(_noun)
