from django.template import RequestContext, Template

from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue


def test_one_click_adds_a_labelled_image_to_the_gold_and_one_takes_it_out(site, desk):
    site.import_labels(desk.pool, {"0001.png": "cat", "0002.png": "dog"})

    def click(index, **more):
        sent = {"entry": index, "back": f"/queues/{desk.id}/people/", **more}
        return desk.caller.browser.post(f"/queues/{desk.id}/gold/", sent, follow=True)

    assert "give it a share" in click(1).text
    page = click(2)
    assert page.request["PATH_INFO"].endswith("/people/")
    assert "is not a labelled image" in click(3).text
    for unknown in ([1, 10**30], "x", []):
        assert "Choose one or more" in click(unknown).text
    assert desk.get("/settings")["gold_files"] == ["0001.png", "0002.png"]
    assert click(1, remove="", back="elsewhere").request["PATH_INFO"].endswith("/settings/")
    assert desk.get("/settings")["gold_files"] == ["0002.png"]

    def button(index):
        values = {"queue": Queue.objects.get(), "entry": Entry.objects.get(index=index)}
        context = RequestContext(page.wsgi_request, values)
        return Template("{% load gold %}{% gold_button queue entry %}").render(context).strip()

    assert ("Use as gold" in button(1), "Stop using" in button(2), button(3)) == (True, True, "")
