"""Stores a demo in one transaction, so that a kill leaves all of it or none."""

import itertools
import secrets

from django.contrib.auth.hashers import make_password
from django.core.files.base import ContentFile

from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.pools.services import upload_pool
from labelapp.core.projects.models import Project, Role
from labelapp.features.classifiers.services import upload_model
from labelapp.features.people.roles import set_role
from labelapp.features.projects.classes import edit_class
from labelapp.features.projects.services import create_project
from labelapp.features.versions.services import start_comparison
from labelapp.ops.demo.contents import Demo
from labelapp.ops.demo.simulation import start_simulation
from labelapp.workflows.queues.services import create_queue


def create_demo(demo: Demo) -> dict[str, str]:
    """Uploads its files as a user would. Returns the new accounts' passwords by name."""
    passwords = {role: secrets.token_urlsafe(9) for role in reversed(Role)}
    files = [
        ContentFile(demo.pool.content, "images.zip"),
        ContentFile(demo.model.content, "lenet5.safetensors"),
    ]
    if demo.story:
        files.append(ContentFile(demo.story.second_version.content, "retrained.safetensors"))
    users = _create(demo, {role: make_password(each) for role, each in passwords.items()}, *files)
    return {user.username: passwords[role] for role, user in users.items()}


@repeatable
def _create(
    demo: Demo, hashes: dict[Role, str], images: ContentFile, *weights: ContentFile
) -> dict[Role, User]:
    users = {role: _add_user(role.name.lower(), hashed) for role, hashed in hashes.items()}
    admin = users[Role.ADMIN]
    admin.is_superuser = True
    admin.save()
    project = create_project(admin, demo.name, list(demo.classes))
    for category in project.categories.all():
        edit_class(admin, category, description=demo.classes[category.name])
    for role, user in users.items():
        set_role(project, user, role)
    model = upload_model(admin, project, weights[0], demo.spec, name=demo.model.name)
    pool, _ = upload_pool(admin, project, images, name=demo.pool.name)
    # The second opinion would download its encoder.
    queue = create_queue(admin, model, pool, second_opinion=False)
    if story := demo.story:
        name = story.second_version.name
        second = upload_model(admin, project, weights[1], demo.spec, name=name, parent=model)
        start_simulation(
            queue,
            start_comparison(admin, model, second, pool),
            (_add_simulated(project, "simulated-a"), _add_simulated(project, "simulated-b")),
            story.truth,
        )
    return users


def _add_simulated(project: Project, name: str) -> User:
    user = _add_user(name, make_password(None))  # No password matches it.
    set_role(project, user, Role.ANNOTATOR)
    return user


def _add_user(stem: str, hashed: str) -> User:
    """An account that exists is someone's: the demo never takes it over."""
    names = itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))
    free = next(name for name in names if not User.objects.filter(username__iexact=name).exists())
    return User.objects.create(username=free, password=hashed)
