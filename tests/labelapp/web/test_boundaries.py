import pytest

from labelapp.core.projects.models import Membership
from tests.labelapp.helpers import CLASSES, Caller, Site, npz
from tests.models import random_images


@pytest.fixture
def other_site(site):
    project = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    return Site(site.admin, project, site.model_file)


def test_a_site_admin_needs_no_membership(desk):
    assert Caller("root", is_site_admin=True).get(f"/queues/{desk.id}/metrics")


def test_an_annotator_starts_queues_with_the_defaults_only(ann):
    body = {"model": ann.model, "pool": ann.pool}
    ann.caller.finish(ann.caller.post("/queues", method="auto", second_opinion=False, **body))
    ann.caller.post("/queues", method="random", expect=403, **body)
    ann.caller.post("/queues", audit_share=0, expect=403, **body)
    ann.caller.post("/queues", second_opinion=True, expect=403, **body)
    ann.caller.post("/stress-pools", scenario="rotate", expect=403, **body)
    ann.caller.post("/projects", name="Mine", classes=CLASSES, expect=403)


def test_a_removed_member_loses_access_and_their_labels_stay(desk, ann):
    ann.label(2)
    Membership.objects.filter(user=ann.caller.user).delete()
    ann.post("/claim", count=1, expect=404)
    assert desk.metrics()["labelled"] == 2


def test_a_queue_cannot_mix_projects(site, desk, other_site):
    foreign = other_site.add_pool(npz(random_images(3)))["id"]
    site.admin.post("/queues", model=desk.model, pool=foreign, expect=400)
    site.admin.post("/queues", model=desk.model, pool=desk.pool, reference=foreign, expect=400)


def test_the_same_images_in_another_project_share_no_labels_or_leases(desk, other_site):
    desk.label(3)
    desk.claim(3)
    twin = other_site.add_queue()
    assert (twin.metrics()["labelled"], len(twin.claim(100))) == (0, 12)
