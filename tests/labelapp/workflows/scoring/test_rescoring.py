from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job
from labelapp.core.labeling.retrains import request_retrain
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.workflows.queues.services import rescore
from labelapp.workflows.scoring import retraining
from tests.labelapp.helpers import drain


def with_reversed_classes(queue):
    old = queue.model.revision
    return Revision.objects.create(
        model=old.model, number=2, spec=old.spec, class_ids=old.class_ids[::-1], description={}
    )


def test_a_queue_serves_its_old_ranking_until_the_new_revision_is_scored(desk):
    desk.label(3)
    queue = Queue.objects.get()
    before, labels = arrays.predicted_classes(queue.ranker), desk.exported_labels()
    request_retrain(queue)
    revision = with_reversed_classes(queue)
    rescore([queue])
    assert desk.claim()

    drain()
    ranker = Queue.objects.get().ranker
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    assert ranker.revision == revision
    assert (arrays.predicted_classes(ranker) != before).any()
    assert (arrays.likeliest_classes(ranker)[:][:, 0] == arrays.predicted_classes(ranker)).all()
    assert desk.exported_labels() == labels


def test_a_second_request_takes_over_from_one_that_has_not_run(desk):
    revision = with_reversed_classes(Queue.objects.get())
    for _ in range(2):
        rescore(Queue.objects.all())
    drain()
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    assert Queue.objects.get().ranker.revision == revision


def test_a_retrain_overtaken_by_a_new_revision_does_not_fail(desk, monkeypatch):
    real = retraining.Inputs.of

    def overtaken(queue):
        if queue.model.revisions.count() == 1:
            with_reversed_classes(Queue.objects.get())
            rescore(Queue.objects.all())
        return real(queue)

    monkeypatch.setattr(retraining.Inputs, "of", overtaken)
    desk.retrain()
    assert Queue.objects.get().ranker.revision.number == 2
