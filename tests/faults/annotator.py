"""A simulated annotator, who sends each answer again under its key until it is acknowledged."""

import threading
import uuid

import requests

from tests.labelapp.helpers import CLASSES
from tests.live import wait_for

NO_REPLY = 0
_TRY_AGAIN = (NO_REPLY, 503, 507)


class Annotator:
    """Labels in a thread, from the start of a `with` block to its end or to `limit` answers.

    By then the answer in hand is acknowledged too, so the server must be up again.
    """

    def __init__(self, client, queue_id, *, limit=None, pause=0.1):
        self.acknowledged = {}  # the item and the label, by key, in the order of the replies
        self.setbacks = []  # the status of each request that had to be sent again
        self._queue_id, self._limit, self._pause = queue_id, limit, pause
        self._url = f"{client.url}/api/v1/queues/{queue_id}"
        self._headers = {"Authorization": f"Bearer {client.token}"}
        self._name, self._error = uuid.uuid4().hex, None
        self._ending, self._giving_up = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._label, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, error, *_):
        self._ending.set()
        try:
            if not error:
                wait_for(lambda: not self._thread.is_alive(), what="the last acknowledgement")
                assert not self._error, self._error
        finally:
            self._giving_up.set()

    def wait_for_answers(self, more=None):
        """Until this many more are acknowledged, or else all."""
        wanted = self._limit if more is None else len(self.acknowledged) + more
        wait_for(lambda: self._error or len(self.acknowledged) >= wanted, 300, "answers")
        assert not self._error, self._error

    def stored(self, install):
        """Its answers in that install's database, as `acknowledged` lists them."""
        rows = install.rows(
            "SELECT a.key, a.item_id, c.name FROM labeling_answer a "
            "JOIN projects_category c ON c.id = a.category_id "
            f"WHERE a.queue_id = {self._queue_id} ORDER BY a.id"
        )
        return [(key, (item, label)) for key, item, label in rows if key.startswith(self._name)]

    def check(self, install):
        """Every acknowledged answer is there exactly once, and is its image's label."""
        assert self.acknowledged
        assert self.stored(install) == list(self.acknowledged.items())
        labels = install.rows(
            "SELECT a.key, c.name FROM labeling_answer a "
            "JOIN labeling_label l ON l.image_id = a.image_id "
            f"JOIN projects_category c ON c.id = l.category_id WHERE a.queue_id = {self._queue_id}"
        )
        assert {(key, label) for key, (_, label) in self.acknowledged.items()} <= set(labels)

    def _label(self):
        try:
            while len(self.acknowledged) != self._limit and not self._ending.wait(self._pause):
                [item] = self._send("claim", count=1)["items"]
                key, label = f"{self._name}-{len(self.acknowledged)}", label_of(item["file_name"])
                self._send("labels", item=item["id"], label=label, key=key)
                self.acknowledged[key] = (item["id"], label)
        except Exception as error:
            self._error = error

    def _send(self, route, **body):
        while True:
            try:
                reply = requests.post(
                    f"{self._url}/{route}", json=body, headers=self._headers, timeout=120
                )
            except requests.RequestException:
                status = NO_REPLY
            else:
                if (status := reply.status_code) == 200:
                    return reply.json()
                assert status in _TRY_AGAIN, f"{route}: {status} {reply.text}"
            self.setbacks.append(status)
            assert not self._giving_up.wait(0.2)


def label_of(file_name):
    return CLASSES[int(file_name) % len(CLASSES)]
