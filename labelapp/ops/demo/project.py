import itertools
import secrets

from django.contrib.auth.hashers import make_password
from django.core.files.base import ContentFile

from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.pools.services import upload_pool
from labelapp.core.projects.models import Role
from labelapp.features.classifiers.services import upload_model
from labelapp.features.people.roles import set_role
from labelapp.features.projects.services import create_project
from labelapp.workflows.queues.services import create_queue
from prioritization.classifiers.spec import Spec


def create_demo(name: str, model_file: bytes, pool_file: bytes) -> dict[str, str]:
    """Uploads both files as a user would. Returns the new accounts' passwords by name."""
    passwords = {role: secrets.token_urlsafe(9) for role in reversed(Role)}
    users = _create(
        name,
        {role: make_password(password) for role, password in passwords.items()},
        ContentFile(model_file, "lenet5.safetensors"),
        ContentFile(pool_file, "digits.zip"),
    )
    return {user.username: passwords[role] for role, user in users.items()}


@repeatable
def _create(
    name: str, hashes: dict[Role, str], weights: ContentFile, images: ContentFile
) -> dict[Role, User]:
    users = {
        role: User.objects.create(username=_free_username(role.name.lower()), password=hashed)
        for role, hashed in hashes.items()
    }
    admin = users[Role.ADMIN]
    admin.is_superuser = True
    admin.save()
    project = create_project(admin, name, [str(digit) for digit in range(10)])
    for role, user in users.items():
        set_role(project, user, role)
    model = upload_model(admin, project, weights, Spec(), name="LeNet-5")
    pool, _ = upload_pool(admin, project, images, name="unseen digits")
    create_queue(admin, model, pool)
    return users


def _free_username(stem: str) -> str:
    """An account that exists is someone's: the demo never takes it over."""
    names = itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())
