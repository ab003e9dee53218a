from labelapp.core.labeling.models import Answer
from labelapp.core.labeling.retrains import retrain_stale_queues
from tests.labelapp.features.quality.leading import configure, image_of, review
from tests.labelapp.helpers import drain, names, other_class


def dispute(desk, ann, bob):
    configure(desk, second_share=1)
    (hers,) = ann.claim()
    ann.answer(hers, "dog")
    bob.answer(bob.claim()[0], outcome="cannot_tell")
    return hers


def test_a_review_wins_over_earlier_and_later_answers(desk, ann, bob):
    hers = dispute(desk, ann, bob)
    name = hers["file_name"]
    (listed,) = desk.get("/disputes")["disputes"]
    assert {(each["label"], *each["by"]) for each in listed["opinions"]} == {
        ("dog", "ann"),
        (None, "bob"),
    }
    assert review(desk, name, label="CAT")["label"] == "cat"
    ann.answer(hers, "bird")
    assert (desk.exported_labels(), desk.get("/disputes")["count"]) == ({name: "cat"}, 0)
    ann.undo(hers)
    for _ in range(2):
        review(desk, name, outcome="none_of_these")
    assert (desk.metrics()["bugs"], Answer.objects.filter(purpose="review").count()) == (1, 2)


def test_a_leads_own_answer_does_not_replace_their_review(desk):
    (item,) = desk.claim()
    review(desk, item["file_name"], label="cat")
    assert names(desk.claim()) != names([item])
    desk.answer(item, "dog")
    assert desk.exported_labels() == {item["file_name"]: "cat"}


def test_a_bad_review_is_refused(desk):
    review(desk, "0000.png", expect=400)
    review(desk, "0000.png", expect=400, label="fish")
    review(desk, "0000.png", expect=400, label="cat", outcome="cannot_tell")
    review(desk, "0000.png", expect=422, outcome="skip")
    assert not Answer.objects.exists()


def test_a_corrected_label_corrects_the_figures_and_what_the_ranker_learns(site):
    desk = site.add_queue(method="auto")
    bug = next(filter(desk.is_bug, desk.label(12)))
    desk.retrain()
    before = desk.metrics()
    assert retrain_stale_queues() == []
    review(desk, bug, label=desk.predicted[bug])
    assert desk.metrics()["bugs"] == before["bugs"] - 1
    assert desk.metrics()["accuracy"]["estimate"] > before["accuracy"]["estimate"]
    assert len(retrain_stale_queues()) == 1
    drain()
    assert desk.get("/rankers")[-1]["report"]["bugs"] == before["bugs"] - 1


def test_the_ranker_does_not_learn_from_a_disputed_image(site):
    desk = site.add_queue(method="auto")
    first, *_ = desk.label(5)
    site.import_labels(desk.pool, {first: other_class(desk.truth[first])})
    desk.retrain()
    assert desk.get("/rankers")[-1]["report"]["labels"] == 4


def test_the_review_page_settles_and_names_a_bad_class(desk, ann, bob):
    name = dispute(desk, ann, bob)["file_name"]
    url, browser, image = f"/queues/{desk.id}/review/", desk.caller.browser, image_of(desk, name)
    refused = browser.post(url, {"image": image, "label": "fish"})
    assert (refused.status_code, "fish" in refused.text) == (400, True)
    assert browser.post(url, {"image": 10**30, "label": "cat"}).status_code == 404
    browser.post(url, {"image": image, "label": "cat"})
    page = browser.post(url, {"image": image, "label": "bird"}, follow=True).text
    assert ('data-count="0"' in page, page.count('data-label="bird"')) == (True, 1)
