"""A seeded walk through answers, undos, imports, reviews, switches and deletions by several people.

After each step, the product must agree with a plain record of what it acknowledged.
"""

import json
import random
from collections import Counter, defaultdict

import pytest

from labelapp.core.labeling import tallies
from labelapp.core.labeling.models import Answer, Item
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.quality.leading import configure, review
from tests.labelapp.helpers import CLASSES, drain, expire_leases, other_class

IMAGES, STEPS = 16, 50
CANNOT_TELL = "cannot_tell"
WEIGHTS = {
    "claim": 6,
    "answer": 14,
    "resend": 2,
    "undo": 3,
    "import_labels": 2,
    "undo_import": 2,
    "review": 1,
    "switch": 1,
    "delete": 2,
}


class Record:
    """What was acknowledged, by file name, and the labels that follow from it."""

    def __init__(self):
        self.keys = Counter()
        self.said = defaultdict(dict)  # by person: (verdict, item)
        self.imports = {}  # by job, in their order
        self.reviews = {}

    def imported(self, name):
        return [labels[name] for labels in self.imports.values() if name in labels][-1:]

    def verdicts(self, name):
        if name in self.reviews:
            return {self.reviews[name]}
        return {verdict for verdict, _ in self.said[name].values()} | set(self.imported(name))


class Team:
    """Each action is a method, and returns False if nothing is there to act on."""

    def __init__(self, site, seed):
        self.site, self.chance, self.record = site, random.Random(seed), Record()
        self.current = site.add_queue(IMAGES, audit_share=0.3)
        configure(self.current, second_share=0.5, second_for_bugs=True, gold_share=0.3)
        self.people = [site.member(name) for name in ("ann", "bob", "cy")]
        self.names, self.earlier = list(self.current.truth), []
        self.served, self.sent = [], []

    def claim(self):
        expire_leases()
        desk = self.chance.choice([self.current, *self.earlier]).of(self.chance.choice(self.people))
        for item in desk.claim(2):
            self.served.append((desk, item, Item.objects.get(pk=item["id"]).purpose))

    def answer(self):
        """Also late, also as a correction, and also to a queue that has been deleted since."""
        if not self.served:
            return False
        desk, item, purpose = self.chance.choice(self.served[-10:])
        verdict, key = self.chance.choice([*CLASSES[:2] * 4, CANNOT_TELL]), f"k{len(self.sent)}"
        body = {"outcome" if verdict == CANNOT_TELL else "label": verdict, "key": key}
        desk.post("/labels", item=item["id"], **body)
        self.sent.append((desk, item, body))
        self.record.keys[key] = 1
        if purpose != "gold":
            self.record.said[item["file_name"]][desk.caller.user.pk] = verdict, item["id"]

    def resend(self):
        if not self.sent:
            return False
        desk, item, body = self.chance.choice(self.sent)
        desk.post("/labels", item=item["id"], **body)

    def undo(self):
        for desk, item, _ in self.chance.sample(self.served, len(self.served)):
            said, person = self.record.said[item["file_name"]], desk.caller.user.pk
            if person in said and said[person][1] == item["id"]:
                desk.undo(item)
                del said[person]
                return True
        return False

    def import_labels(self):
        labels = {x: self.chance.choice(CLASSES[:2]) for x in self.chance.sample(self.names, 3)}
        # A row that only repeats people's label is not stored, which has tests of its own.
        labels = {name: x for name, x in labels.items() if self.record.verdicts(name) != {x}}
        if not labels:
            return False
        self.record.imports[self.site.import_labels(self.current.pool, labels)["job"]] = labels

    def undo_import(self):
        if not self.record.imports:
            return False
        job = self.chance.choice(list(self.record.imports))
        self.site.admin.finish(self.site.admin.post(f"/imports/{job}/undo"))
        del self.record.imports[job]

    def review(self):
        name, label = self.chance.choice(self.names), self.chance.choice(CLASSES)
        review(self.current, name, label=label)
        self.record.reviews[name] = label

    def switch(self):
        """To a version that predicts another class for every image."""
        old = self.current
        classes = [other_class(each) for each in getattr(old, "outputs", CLASSES)]
        model = self.site.add_model(spec=json.dumps({"classes": classes}))["id"]
        new = self.site.add_queue(IMAGES, model=model, pool=old.pool)
        new.outputs, new.predicted = classes, {x: other_class(y) for x, y in old.predicted.items()}
        path = f"/api/v1/queues/{old.id}/switch"
        assert old.caller.http.post(path, {"to": new.id}, "application/json").status_code == 204
        self.current = new
        self.earlier.append(old)

    def delete(self):
        if not self.earlier:
            return False
        old = self.earlier.pop(self.chance.randrange(len(self.earlier)))
        queue = Queue.objects.get(pk=old.id)
        if self.chance.random() < 0.5:
            old.post("/delete", confirm=queue.name)
        else:
            self.site.admin.post(f"/models/{old.model}/delete", confirm=queue.model.name)
        drain()

    def check(self):
        record = self.record
        assert Counter(Answer.objects.exclude(key="").values_list("key", flat=True)) == record.keys
        verdicts = {name: record.verdicts(name) for name in self.names}
        agreed = {name: min(each) for name, each in verdicts.items() if len(each) == 1}
        labels = {name: each for name, each in agreed.items() if each != CANNOT_TELL}
        disputed = sum(len(each) > 1 for each in verdicts.values())
        assert self.current.exported_labels() == labels
        for desk in (self.current, *self.earlier[-1:]):
            figures, queue = desk.metrics(), Queue.objects.get(pk=desk.id)
            bugs = sum(label != desk.predicted[name] for name, label in labels.items())
            counts = [figures[each] for each in ("labelled", "cannot_tell", "disputed", "bugs")]
            assert counts == [len(labels), len(agreed) - len(labels), disputed, bugs]
            assert desk.get("/bugs")["count"] == tallies.count(queue.pk).bugs == bugs
            assert tallies.spent(queue) == standing_verdicts().filter(queue=queue).count()
            if accuracy := figures["accuracy"]:
                judged, right = IMAGES - counts[1], len(labels) - bugs
                assert right / judged - 1e-9 <= accuracy["low"] <= accuracy["estimate"]
                assert accuracy["estimate"] <= accuracy["high"] <= 1 - bugs / judged + 1e-9


@pytest.mark.parametrize("seed", range(2))
def test_every_answer_is_kept_once_and_the_figures_equal_a_recount(site, seed):
    team, done = Team(site, seed), Counter()
    while done.total() < STEPS or len(done) < len(WEIGHTS):
        [action] = team.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        if getattr(team, action)() is not False:
            done[action] += 1
            team.check()
    assert {"ranked", "second"} <= {purpose for _, _, purpose in team.served}
