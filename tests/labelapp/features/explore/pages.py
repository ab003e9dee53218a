"""What the tests of these pages share."""

from labelapp.core.classifiers.models import Revision
from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue
from labelapp.workflows.queues.services import rescore
from tests.labelapp.helpers import drain


def visit(desk, path, expect=200, **query):
    response = desk.caller.browser.get(f"/queues/{desk.id}/{path}", query)
    assert response.status_code == expect
    return response


def submit(desk, path, expect=302, **fields):
    response = desk.caller.browser.post(f"/queues/{desk.id}/{path}", fields)
    assert response.status_code == expect
    return response


def bugs(desk, query=""):
    return desk.get(f"/bugs?{query}")["items"]


def entry_named(desk, file_name):
    return Entry.objects.get(pool=desk.pool, file_name=file_name)


def revise(desk, class_order=slice(None), **spec):
    queue = Queue.objects.get(pk=desk.id)
    old = queue.model.revision
    Revision.objects.create(
        model=old.model,
        number=old.number + 1,
        spec=old.spec | spec,
        class_ids=old.class_ids[class_order],
        description=old.description,
    )
    rescore([queue])
    drain()
