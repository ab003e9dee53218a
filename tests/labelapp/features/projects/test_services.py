import pytest

from labelapp.base.errors import Conflict
from labelapp.core.projects.models import Project, Role
from labelapp.features.people.roles import set_role


def test_classes_keep_their_order(site):
    project = site.admin.post("/projects", name="Order", classes=["z", " a ", "m"])["id"]
    assert site.admin.get(f"/projects/{project}")["classes"] == ["z", "a", "m"]


@pytest.mark.parametrize(
    ("name", "classes", "cause"),
    [
        ("P", ["a"], "two classes"),
        ("P", ["\u00e9", "e\u0301"], "twice"),
        ("P", ["a", " "], "empty"),
        ("P", ["a", "(None of these)"], "answer of its own"),
        ("P", ["a", "\ud800"], "control character"),
        ("P\0", ["a", "b"], "control character"),
        ("P" * 201, ["a", "b"], "longer"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_project_that_could_mislead_is_refused(site, name, classes, cause):
    assert cause in site.admin.post("/projects", name=name, classes=classes, expect=400)["detail"]
    assert Project.objects.count() == 1


def test_the_last_admin_cannot_leave(site):
    project = Project.objects.get()
    with pytest.raises(Conflict):
        set_role(project, site.admin.user, None)
    heir = site.member("heir", Role.ADMIN)
    set_role(project, site.admin.user, None)
    assert project.memberships.get().user == heir.user
