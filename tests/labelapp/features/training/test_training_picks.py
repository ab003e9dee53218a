import csv
import io

import pytest

from labelapp.core.labeling.evidence import draws_of
from labelapp.core.labeling.models import Label, Purpose, RequestedEntry, Sample
from labelapp.core.pools.models import ExportedLabel, Side
from tests.labelapp.helpers import drain, names, other_class


@pytest.fixture
def queue(site, once):
    return once(lambda: site.add_queue(30, method="auto"))


def pick(desk, count, **filters):
    desk.caller.finish(desk.post("/training-picks", count=count, filters=filters))
    return names(desk.get("/training-picks")["items"])


def exported(desk):
    response = desk.caller.http.get(f"/api/v1/queues/{desk.id}/training-picks/export")
    rows = csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig")))
    return {row["file_name"]: row["label"] for row in rows}


def side_of(name):
    return Side.objects.filter(image__entries__file_name=name)


def test_no_held_out_image_is_picked_nor_a_near_duplicate_of_one(queue):
    sides = Side.objects.values_list("image__entries__file_name", flat=True)
    free, held_out = list(sides.filter(is_held_out=False)), sides.filter(is_held_out=True)[0]
    side_of(free[0]).update(second_group=side_of(held_out).get().group)
    side_of(held_out).update(second_group=side_of(free[1]).get().group)
    assert sorted(pick(queue, 30)) == sorted(free[2:])


def test_picks_are_served_first_count_as_no_draw_or_ranked_pick_and_are_exported(queue):
    picks = pick(queue, 5)
    assert queue.post("/training-picks/labelling")["at_the_desk"] == 5
    assert queue.label(4) == picks[:4]
    assert set(Label.objects.values_list("purpose", flat=True)) == {Purpose.TRAINING}
    progress = queue.get("/training-picks")
    assert (progress["labelled"], progress["unanswered"], progress["at_the_desk"]) == (4, 1, 1)
    page = queue.caller.browser.get(f"/queues/{queue.id}/training/").text
    assert "4 of the 5 picks are ready" in page

    # As after an upload of a held-out near-duplicate.
    later = Side.objects.filter(is_held_out=True).first()
    Side.objects.filter(pk=later.pk).update(second_group=side_of(picks[0]).get().group)
    assert exported(queue) == {name: queue.truth[name] for name in picks[1:4]}
    recorded = ExportedLabel.objects.values_list("image__entries__file_name", flat=True)
    assert set(recorded) == set(picks[1:4])


def test_the_browsers_filters_say_what_to_pick_from(queue):
    assert all(name.startswith("001") for name in pick(queue, 3, q=["001"]))
    for filters in ({"colour": ["red"]}, {"q": ["nothing"]}, {"show": ["odd"]}):
        queue.post("/training-picks", filters=filters, expect=400)
    queue.caller.browser.post(f"/queues/{queue.id}/training/?q=002", {"count": 2})
    queue.get("/training-picks", expect=409)
    drain()
    assert [name[:3] for name in names(queue.get("/training-picks")["items"])] == ["002"] * 2


def test_calling_the_picks_off_leaves_a_sign_off_sample_whole(queue):
    pick(queue, 30)
    queue.post("/training-picks/labelling")
    queue.post("/sign-off", width=0.3)
    queue.caller.http.delete(f"/api/v1/queues/{queue.id}/training-picks/labelling")
    waiting = RequestedEntry.objects.order_by("id").values_list("entry__index", flat=True)
    assert list(waiting) == draws_of(Sample.objects.get()).entries.tolist()


def test_picks_from_a_theme_are_among_its_images(site, queue):
    site.import_labels(queue.pool, {x: other_class(y) for x, y in queue.predicted.items()})
    queue.get("/themes", expect=409)
    drain()
    theme = queue.get("/themes")["items"][0]["id"]
    own = names(queue.caller.get(f"/themes/{theme}/images")["items"])
    assert set() < set(pick(queue, 30, theme=[theme])) <= set(own)
    page = queue.caller.browser.get(f"/queues/{queue.id}/themes/{theme}/").text
    assert f"/queues/{queue.id}/training/?theme={theme}" in page
