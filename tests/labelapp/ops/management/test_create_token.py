import io

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from labelapp.core.accounts.models import User
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Role


def create_token(*arguments):
    output = io.StringIO()
    call_command("create_token", *arguments, stdout=output)
    return output.getvalue().splitlines()[-1]


@pytest.mark.parametrize("name", ["ci", "\ufb01rst"])
def test_each_call_gives_one_site_admin_another_working_token(empty_site, name):
    for token in [create_token(name, "--role", "admin") for _ in range(2)]:
        http = Client(headers={"Authorization": f"Bearer {token}"})
        assert http.get("/api/v1/projects").status_code == 200
    assert User.objects.get().is_superuser


@pytest.mark.parametrize("role", Role, ids=lambda role: role.label)
def test_a_role_in_a_project_makes_no_site_admin(site, role):
    create_token("ann", "--role", role.name.lower(), "--project", site.project)
    ann = User.objects.get(username="ann")
    assert (role_of(ann, site.project), ann.is_superuser) == (role, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a b"], "valid username"),
        (["ann", "--role", "lead"], "--project"),
        (["ann", "--role", "lead", "--project", "9" * 30], "no project"),
    ],
)
def test_a_refusal_leaves_no_account(empty_site, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        create_token(*arguments)
    assert not User.objects.exists()
