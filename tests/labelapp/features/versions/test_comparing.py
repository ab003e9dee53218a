import re
from collections import Counter

import numpy as np
import pytest

from labelapp.core.classifiers.models import Check
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.workflows.scoring.disagreements import _even_choices
from prioritization.classnames import NONE_OF_THESE
from tests.labelapp.features.classifiers.calls import correct, page
from tests.labelapp.features.quality.leading import configure, review, why_empty
from tests.labelapp.helpers import CLASSES, Caller, archive, drain, logits_of, names, other_class
from tests.models import random_images, write_onnx_classifier

CHANGES = {
    (False, True): "fixed",
    (True, False): "regressed",
    (False, False): "still_wrong",
    (True, True): "still_right",
}


def compared(desk, route="", **options):
    return desk.caller.get(f"/comparisons/{desk.id}{route}", **options)


def changes(old, new, labels):
    return {name: CHANGES[old[name] == x, new[name] == x] for name, x in labels.items()}


def test_the_interval_closes_on_the_exact_difference_whatever_else_labels(site, try_version):
    images = list(random_images(50))
    images += images[:6:3] * 3  # copies of two images, which the truth makes bugs alike
    files = {f"{n:04}.png": each for n, each in enumerate(images)}

    def copies(item):
        return {name for name in files if files[name] is files[item["file_name"]]}

    old = site.add_queue(files)
    old.truth |= {f"{n:04}.png": old.truth[f"{n % 2 * 3:04}.png"] for n in range(50, 56)}
    old.label(8)
    new, queue = try_version(old, images)
    differing = {name for name in files if old.predicted[name] != new.predicted[name]}
    assert why_empty(queue) == "paused"
    configure(queue, 400, show_prediction=True)
    configure(queue, state="open")
    before = old.metrics()
    rauc, picks = before["rauc"]["all"], before["versions"][0]["picks"]
    stored = arrays.order_to_serve(Queue.objects.get(pk=queue.id).ranker)[:]
    order = [f"{index:04}.png" for index in stored]
    assert sorted(order) == sorted(differing) != order

    skipped, unclear, neither, disputed = items = queue.claim(4)
    assert names(items) == [name for name in order if name not in old.exported_labels()][:4]
    assert [item["predicted"] for item in items] == [None] * 4
    queue.answer(skipped, outcome="skip")
    queue.answer(unclear, outcome="cannot_tell")
    told = queue.answer(neither, outcome="none_of_these")
    assert (told["predicted"], told["wrong"], told["bug_number"]) == (None, None, None)
    queue.answer(disputed)
    contested = disputed["file_name"]
    site.import_labels(old.pool, {contested: other_class(old.truth[contested])})
    truth = old.truth | dict.fromkeys(copies(neither), NONE_OF_THESE)
    truth = {name: truth[name] for name in truth.keys() - copies(unclear)}
    assert len(truth) == 52  # as it happens, the unclear image has four entries
    counts = Counter(changes(old.predicted, new.predicted, truth).values())
    exact = (counts["fixed"] - counts["regressed"]) / len(truth)

    site.import_labels(old.pool, {order[-1]: truth[order[-1]]})
    served, widths = [], []
    while batch := queue.label(8):
        served += batch
        found = compared(queue)["difference"]
        assert found["low"] <= exact <= found["high"]
        widths.append(found["high"] - found["low"])
    assert widths[0] > widths[-1] > 0
    assert served == [name for name in order if name in served]
    assert (found["unlabelled"], found["exact"], why_empty(queue)) == (2, False, "skipped")
    queue.answer(queue.claim(include_skipped=True)[0])
    review(old, contested, label=truth[contested])

    figures = compared(queue)
    found = figures["difference"]
    assert (found["exact"], found["disagreements"]) == (True, len(differing))
    assert found["low"] == found["estimate"] == found["high"] == pytest.approx(exact)
    assert (why_empty(queue), figures["accuracies"]) == ("finished", None)
    labelled = changes(old.predicted, new.predicted, {x: truth[x] for x in old.exported_labels()})
    for change in CHANGES.values():
        wanted = sorted(name for name, each in labelled.items() if each == change)
        assert figures[change] == len(wanted)
        assert sorted(names(compared(queue, f"/images?change={change}")["items"])) == wanted
        by_class = {row["label"]: row[change] for row in figures["classes"]}
        assert +Counter(by_class) == Counter(truth[name] for name in wanted)
    cats = compared(queue, "/images?change=regressed&label=CAT")["items"]
    assert {(each["label"], each["old"]) for each in cats} == {("cat", "cat")}

    # Its answers are nobody's ranked picks or audits, and can only narrow another queue's RAUC.
    after = old.metrics()
    assert (after["versions"][0]["picks"], after["audits"]) == (picks, 0)
    assert (
        rauc["low"] <= after["rauc"]["all"]["low"] <= after["rauc"]["all"]["high"] <= rauc["high"]
    )
    assert set(queue.metrics()["rauc"].values()) == {None}
    queue.post("/sign-off", expect=409)
    assert (
        site.admin.browser.get(f"/queues/{queue.id}/dashboard/").url == f"/comparisons/{queue.id}/"
    )
    assert "Exact: every disagreement" in page(site.admin, f"/comparisons/{queue.id}/")


def test_a_grown_pool_or_a_corrected_spec_draws_again_and_labels_do_not(site, tmp_path):
    old = site.add_queue(20)
    file = write_onnx_classifier(tmp_path / "two.onnx", classes=2, seed=2).read_bytes()
    model = site.add_model(file, spec='{"classes": ["Bird", "cat"]}')["id"]
    ids = {"old": old.model, "new": model, "pool": old.pool}
    started = site.admin.post("/comparisons", **ids)
    path = f"/comparisons/{started['id']}"
    site.admin.get(path, expect=409)
    assert "once both versions have scored" in page(site.admin, f"{path}/")
    site.import_labels(old.pool, old.truth)
    site.admin.finish(site.admin.post(f"/queues/{started['id']}/retrain"))
    assert site.admin.post("/comparisons", **ids)["id"] == started["id"]

    images = random_images(30)
    more = archive({f"{n:04}.png": images[n] for n in range(20, 30)})
    site.admin.upload(f"/pools/{old.pool}/images", more, "more.zip")
    drain()
    order = ["dog", "bird", "cat"]
    correct(site.admin, old.model, classes=order)
    drain()
    before = np.array(order)[logits_of(site.model_file, images).argmax(axis=1)]
    after = np.array(["bird", "cat"])[logits_of(file, images).argmax(axis=1)]
    figures, truth = site.admin.get(path), np.array(list(old.truth.values()))
    assert figures["fixed"] == ((before[:20] != truth) & (after[:20] == truth)).sum()
    assert figures["difference"]["disagreements"] == (before != after).sum()
    assert figures["difference"]["unlabelled"] == (before != after)[20:].sum()
    assert (figures["images"], figures["notes"]) == (30, [])
    assert Queue.objects.get(pk=started["id"]).ranker.version == 3

    ann, outsider = site.member("ann"), Caller("outsider")
    for caller, status in ((ann, 403), (outsider, 404)):
        caller.post("/comparisons", status, **ids)
        caller.post(f"/queues/{old.id}/versions", status, model=model)
        for route in (path, f"{path}/images"):
            caller.get(route, expect=status)
            assert caller.browser.get(f"{route}/").status_code == status
    site.admin.get(f"/comparisons/{old.id}", expect=404)
    site.admin.post("/comparisons", 400, **ids | {"new": old.model})
    elsewhere = site.admin.post("/projects", name="Other", classes=CLASSES)["id"]
    stranger = site.admin.upload(f"/projects/{elsewhere}/models", site.model_file)["id"]
    site.admin.post("/comparisons", 400, **ids | {"old": stranger})


def test_the_page_warns_of_the_old_versions_spec_and_offers_a_failed_job_again(site, new_file):
    images = random_images(60)
    old, new = site.add_model(name="first")["id"], site.add_model(new_file, name="second")["id"]
    pool = site.add_pool(archive({f"{n:04}.png": each for n, each in enumerate(images)}))["id"]
    started = site.admin.post("/comparisons", old=old, new=new, pool=pool)
    path = f"/comparisons/{started['id']}/"
    site.admin.post(f"/jobs/{started['job']}/cancel")
    drain()
    assert f"/queues/{started['id']}/rescore/" in page(site.admin, path)

    site.admin.finish(site.admin.post(f"/queues/{started['id']}/rescore"))
    Check.objects.filter(model=old).update(result={"order": [2, 0, 1]})
    text = page(site.admin, path)
    assert re.findall(r'warning">(\w+) \(v\d\): ', text) == ["first"]
    assert "Try again" not in text


def test_the_desks_short_list_favours_neither_version():
    old, new = np.array([[1, 2, 3, 4, 5, 6, 7, 8, 9]]), np.array([[11, 1, 12, 13, 14, 15, 16]])
    assert _even_choices(old, new).tolist() == [[1, 11, 2, 3, 12, 4, 13, 5, 14]]
