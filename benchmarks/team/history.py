"""A queue on a seeded pool, as it would stand after a simulated annotator's work."""

import numpy as np
from django.conf import settings

from labelapp.base import columns, files
from labelapp.core.accounts.models import User
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.services import start_job
from labelapp.core.labeling.head import order_of, replace_head
from labelapp.core.labeling.models import Answer, Audit, Item, Label, Outcome, Purpose
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays, reasons
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.ranking.reasons import Reason

AUDIT_SHARE = 0.05


def add_queue(user: User, labels: int, random: np.random.Generator) -> None:
    pool, revision = Pool.objects.get(), Revision.objects.get()
    queue = Queue.objects.create(
        project_id=pool.project_id,
        model=revision.model,
        pool=pool,
        method="auto",
        audit_share=AUDIT_SHARE,
        job=start_job(pool.project_id, "Score generated", []),
        served=labels,
        retrain_asked_at_answer=labels,
        created_by=user,
    )
    logits = random.random((pool.size, len(revision.class_ids)), np.float32)
    scores = random.random(pool.size, np.float32) ** 10  # the chance of a bug: 9% on average
    signals = {"logits": logits, "predicted": logits.argmax(axis=1), "confidence": 1 - scores / 2}
    predictions, order = arrays.predictions_from(revision, signals), np.argsort(-scores)
    stored = columns.save(f"queues/{queue.pk}", predictions)
    rankers = Ranker.objects.bulk_create(
        Ranker(
            queue=queue,
            version=number + 1,
            revision=revision,
            stages=["sketch"],
            last_answer=served,
            retrain_after=max(5, served // 4),
            served_before=served,
            report={"summary": "A generated order."},
            predictions_file=stored,
        )
        for number, served in enumerate(range(0, labels + 1, settings.RETRAIN_EVERY_LABELS))
    )
    queue.ranker = ranker = rankers[-1]
    ranker.order_file = columns.save(f"queues/{queue.pk}", arrays.order_from(order, scores))
    why = {"reason": np.full(pool.size, Reason.LEARNT), "reason_count": np.zeros(pool.size)}
    ranker.reasons_file = files.save(f"queues/{queue.pk}", reasons.to_bytes(why))
    ranker.save()
    queue.save()

    is_bug = random.random(pool.size) < scores
    truth = np.array(revision.class_ids)[
        np.where(is_bug, logits.argmin(axis=1), signals["predicted"])
    ]
    _add_answers(queue, user, _served(order, labels, random), truth)
    replace_head(queue, order_of(ranker))


def _served(order: np.ndarray, count: int, random: np.random.Generator) -> dict[int, Purpose]:
    """By entry index, in the order served."""
    served: dict[int, Purpose] = {}
    waiting = {Purpose.RANKED: iter(order), Purpose.AUDIT: iter(random.permutation(order))}
    for lot in random.random(count):
        purpose = Purpose.AUDIT if lot < AUDIT_SHARE else Purpose.RANKED
        served[int(next(each for each in waiting[purpose] if each not in served))] = purpose
    return served


def _add_answers(queue: Queue, user: User, served: dict[int, Purpose], truth: np.ndarray) -> None:
    """In a new install, entry n and its image have the id n + 1, and so has the nth label."""
    items, answers, labels, audits = [], [], [], []
    for position, (index, purpose) in enumerate(served.items()):
        version = position // settings.RETRAIN_EVERY_LABELS + 1
        place = {"queue": queue, "user": user, "position": position, "ranker_version": version}
        said = {"image_id": index + 1, "category_id": int(truth[index]), "item_id": position + 1}
        items.append(Item(entry_id=index + 1, purpose=purpose, **place))
        key = f"seeded {position}"
        answers.append(Answer(outcome=Outcome.CLASS, purpose=purpose, key=key, **place, **said))
        labels.append(Label(state=Label.State.CLASS, purpose=purpose, **said))
        if purpose == Purpose.AUDIT:
            drawn = {"pool_size": queue.pool.size, "last_label": position, "is_open": False}
            audits.append(Audit(pool=queue.pool, entry_id=index + 1, **drawn))
    Item.objects.bulk_create(items, batch_size=1000)
    Answer.objects.bulk_create(answers, batch_size=1000)
    Label.objects.bulk_create(labels, batch_size=1000)
    Audit.objects.bulk_create(audits, batch_size=1000)
