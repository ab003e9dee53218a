"""Gold, second answers, reviews, imports, undo and late answers, all acting on one another."""

import random
from collections import defaultdict

from labelapp.core.labeling import tallies
from labelapp.core.labeling.models import Item
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.ranking.models import Queue
from tests.labelapp.features.quality.leading import configure, review
from tests.labelapp.helpers import CLASSES, expire_leases


def test_labels_and_counts_follow_any_mix_of_events(site):
    first = site.add_queue(16, audit_share=0.3)
    queues = [first, site.add_queue(16, model=first.model, pool=first.pool)]
    for queue in queues:
        configure(queue, second_share=0.5, second_for_bugs=True, gold_share=0.4)
    people = [site.member(name) for name in ("ann", "bob", "cy")]
    chance, served, file_names = random.Random(0), [], list(first.truth)
    said, reviews = defaultdict(dict), {}  # by file name, and there by giver: (class, item)
    for turn in range(80):
        label, name, lot = chance.choice(CLASSES[:2]), chance.choice(file_names), chance.random()
        if turn % 20 == 0:
            site.import_labels(first.pool, {name: label})
            said[name]["import"] = (label, None)
        elif lot < 0.05:
            review(first, name, label=label)
            reviews[name] = label
        elif lot < 0.4 or not served:
            expire_leases()
            desk = chance.choice(queues).of(chance.choice(people))
            served += [(desk, item) for item in desk.claim(2)]
        else:
            desk, item = chance.choice(served[-12:])
            givers, giver = said[item["file_name"]], desk.caller.user.username
            if givers.get(giver, (None, None))[1] == item["id"] and lot > 0.7:
                desk.undo(item)
                del givers[giver]
                continue
            desk.answer(item, label)
            if Item.objects.get(pk=item["id"]).purpose != "gold":
                givers[giver] = (label, item["id"])

    assert set(Item.objects.values_list("purpose", flat=True)) == {
        *("ranked", "audit", "second", "gold")
    }
    opinions = {name: {label for label, _ in givers.values()} for name, givers in said.items()}
    labels = {name: min(each) for name, each in opinions.items() if len(each) == 1} | reviews
    bugs = sum(label != first.predicted[name] for name, label in labels.items())
    disputed = sum(len(each) > 1 and name not in reviews for name, each in opinions.items())
    for desk in queues:
        figures, queue = desk.metrics(), Queue.objects.get(pk=desk.id)
        assert desk.exported_labels() == labels
        assert (figures["labelled"], figures["disputed"]) == (len(labels), disputed)
        assert figures["bugs"] == desk.get("/bugs")["count"] == tallies.count(queue.pk).bugs == bugs
        assert tallies.spent(queue) == standing_verdicts().filter(queue=queue).count()
