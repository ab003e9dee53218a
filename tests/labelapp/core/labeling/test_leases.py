import pytest

from labelapp.core.labeling.models import Lease
from labelapp.core.projects.models import Project
from labelapp.features.people.roles import set_role
from tests.labelapp.features.quality.leading import configure
from tests.labelapp.helpers import Caller

BARS = {
    "unassigned": lambda site, desk, user: configure(desk, assignees=["admin"]),
    "paused": lambda site, desk, user: configure(desk, state="paused"),
    "closed": lambda site, desk, user: configure(desk, state="closed"),
    "removed": lambda site, desk, user: set_role(Project.objects.get(), user, None),
    "deactivated": lambda site, desk, user: site.admin.post(f"/users/{user.pk}/deactivate"),
}


@pytest.mark.parametrize("bar", BARS)
def test_someone_who_can_no_longer_be_served_holds_nothing(site, desk, ann, bar):
    assert len(ann.claim(12)) == 12
    BARS[bar](site, desk, ann.caller.user)
    assert not Lease.objects.exists()


def test_a_former_site_admin_holds_nothing_in_a_project_that_they_are_not_in(site, desk):
    root = Caller("root", is_site_admin=True)
    desk.of(root).claim(12)
    site.admin.post(f"/users/{root.user.pk}/site-admin", is_site_admin=False)
    assert len(desk.claim(12)) == 12


def test_assignees_keep_their_images_and_get_the_others_even_after_an_undo(desk, ann, bob):
    hers, his = ann.claim(2), bob.claim(10)
    bob.answer(his[0])
    configure(desk, assignees=["ann"])
    bob.undo(his[0])
    served = ann.claim(12)
    assert (len(served), served[:2]) == (12, hers)
