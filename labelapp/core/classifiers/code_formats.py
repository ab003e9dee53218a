"""Who may have a model opened whose format can run code."""

from django.conf import settings
from django.core.exceptions import PermissionDenied

from labelapp.core.accounts.models import User
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Role
from prioritization.classifiers.formats import WITHOUT_CODE
from prioritization.errors import InputError


class CodeRefused(PermissionDenied, InputError):
    """A 403 in the API, and a plain message in a form or a job."""


def require_code_allowed(uploader: User, project_id: int, kind: str) -> None:
    if not settings.ALLOW_MODEL_CODE:
        cause = "This server does not allow that (LABELAPP_ALLOW_MODEL_CODE is off)."
    elif not uploader.is_active or role_of(uploader, project_id) != Role.ADMIN:
        cause = f"Its uploader needs the admin role in the project, and {uploader} lacks it."
    else:
        return
    raise CodeRefused(
        f"This file is {kind}, which can run code when it is opened. {cause} {WITHOUT_CODE}"
    )
