import pytest
from django.test import Client

from labelapp.base.errors import clean_name
from labelapp.base.invisible import visible
from labelapp.core.cases.models import Tag
from labelapp.core.cases.triage import mark_bugs
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Category, Project, Role
from labelapp.core.ranking.models import Queue
from labelapp.features.people.invitations import invite
from prioritization.errors import InputError
from tests.labelapp.helpers import npz
from tests.live import PASSWORD
from tests.models import random_images

BLANK = "\u200b\u200d"


@pytest.mark.parametrize(
    "name",
    [
        *(BLANK, "\u200c \u2060", "\ufeff", "\u3164", "\u2800", "\ufe0f", "\xad", "\U000e0041"),
        *("cat\u200b", "c\u200dat", "\u202etac", "cat\ufe0f", "\u200c\u0645", "é\u200c"),
    ],
    ids=ascii,
)
def test_a_name_that_hides_a_character_is_refused(name):
    with pytest.raises(InputError, match="invisible"):
        clean_name(name, "A name")
    assert visible(visible(name)) == visible(name) != name


@pytest.mark.parametrize(
    "name",
    [
        "\u0645\u06cc\u200c\u0631\u0648\u0645",  # Persian
        "PDF\u200c\u0647\u0627",
        "\u0915\u094d\u200d\u0937",  # Devanagari
        "\u0d28\u0d4d\u200d",  # Malayalam
        "\u0dc1\u0dca\u200d\u0dbb\u0dd3",  # Sinhala
        "👩🏽\u200d🔬",
        "🏳\ufe0f\u200d⚧\ufe0f",
        "1\ufe0f\u20e3",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "葛\U000e0100",
    ],
    ids=ascii,
)
def test_a_joiner_that_the_script_needs_is_kept(name):
    assert clean_name(name, "A name") == name


def test_every_kind_of_name_is_checked(site, desk):
    site.import_labels(desk.pool, desk.truth)
    project, link = f"/projects/{site.project}", invite(Project.objects.get(), Role.LEAD)
    pool = npz(random_images(1))
    refusals = [
        site.admin.post("/projects", 400, name=BLANK, classes=["a", "b"]),
        site.admin.post("/projects", 400, name="P", classes=["a", BLANK]),
        site.admin.post(f"{project}/classes", 400, name="cat\u200b"),
        site.admin.upload(f"{project}/models", site.model_file, expect=400, name=BLANK),
        site.admin.upload(f"{project}/pools", pool, expect=400, name=BLANK),
        *(
            site.admin.browser.post(path, typed).text
            for path, typed in {
                "/account/": {"name": BLANK},
                f"{project}/suites/new/": {"name": BLANK, "pool": desk.pool},
                f"/models/{desk.model}/derive/": {"name": BLANK, "prune_percent": 10},
                f"/queues/{desk.id}/images/0/": {"add_tags": BLANK},
            }.items()
        ),
        Client().post(link, {"username": "\u3164", "password1": PASSWORD}).text,
    ]
    assert [n for n, each in enumerate(refusals) if "invisible" not in str(each)] == []
    site.admin.post("/projects", 400, name="P", classes=["sea lion", "sea\xa0lion"])
    named_by_file = site.admin.upload(f"{project}/pools", pool, "\u202anew.npz")["id"]
    assert Pool.objects.get(pk=named_by_file).name == "new.npz"


def test_a_letter_of_another_alphabet_does_not_make_a_name_new(site):
    site.admin.post(f"/projects/{site.project}/classes", 409, name="c\u0430t")
    site.admin.post("/projects", 400, name="P", classes=["\u043a\u043e\u0442", "\u043ao\u0442"])
    site.admin.post("/projects", name="Letters", classes=["A", "\u0410", "\u0391"])
    link = invite(Project.objects.get(pk=site.project), Role.LEAD)
    assert "looks like" in Client().post(link, {"username": "\u0430dmin"}).text


def test_what_was_stored_under_such_a_name_can_be_edited_and_deleted(site, desk):
    site.import_labels(desk.pool, desk.truth)
    queue, cat, browser = Queue.objects.get(), Category.objects.first(), site.admin.browser
    mark_bugs(queue, [0], add_tags=["old"])
    for rows in (Tag.objects, Pool.objects, Category.objects.filter(pk=cat.pk)):
        rows.update(name=BLANK)
    assert "1 image " in browser.get(f"/queues/{desk.id}/errors/gallery/", {"tag": BLANK}).text
    for path, typed in {
        f"/classes/{cat.pk}/": {"name": BLANK, "description": "Purrs"},
        f"/queues/{desk.id}/images/0/": {"remove_tags": BLANK},
        f"/pools/{desk.pool}/delete/": {"confirm": ""},
    }.items():
        assert browser.post(path, typed).status_code == 302, path
