import io
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from labelapp.core.accounts.models import User
from labelapp.core.desk.models import Note
from labelapp.core.jobs.models import Job
from labelapp.core.labeling import claiming
from labelapp.core.labeling.answering import Submission, answer_all
from labelapp.core.labeling.models import Label, Outcome
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.projects.models import Project
from labelapp.features.versions.figures import comparison_figures
from labelapp.ops.demo import mnist, project, road_signs, simulation
from labelapp.ops.demo.contents import Demo, Story, Upload
from labelapp.ops.demo.mnist_files import Digits
from prioritization.classifiers.spec import Spec
from tests.labelapp.helpers import Crash, drain, expire_job_leases, fail_calls

EMPTY = Demo("Demo", {"a": "", "b": ""}, Spec(), Upload("model", b"m"), Upload("pool", b"p"))


def test_the_demo_never_takes_over_an_account(site):
    assert list(project.create_demo(EMPTY)) == ["admin2", "lead", "annotator"]
    assert not User.objects.get(username="admin").has_usable_password()


def test_a_demo_that_is_cut_short_leaves_no_account_or_project(site, monkeypatch):
    before = User.objects.count(), Project.objects.count()
    fail_calls(monkeypatch, project, "start_simulation", Crash(), numbers={1})
    with pytest.raises(Crash):
        project.create_demo(replace(EMPTY, story=Story(Upload("second", b"s"), [0])))
    assert (User.objects.count(), Project.objects.count()) == before


def test_the_mnist_demo_opens_a_queue_without_labels(site):
    digits = Digits(
        np.random.default_rng(0).integers(0, 256, (10, 28, 28), np.uint8), np.arange(10)
    )
    project.create_demo(mnist.build(digits, digits, steps=2))
    drain()
    queue = Project.objects.get(name="Demo: MNIST").queues.get()
    assert len(claiming.claim(User.objects.get(username="lead"), queue.pk, 20).items) == 10


def test_the_road_signs_fill_every_page_and_leave_bugs_to_find(site, monkeypatch):
    monkeypatch.setattr(simulation, "ROUND", 12)
    monkeypatch.setattr(simulation, "AUDITS", 20)
    monkeypatch.setattr(road_signs, "_POOL_SIDE", 64)
    demo = road_signs.build(pool_size=500)
    with zipfile.ZipFile(io.BytesIO(demo.pool.content)) as pool:
        name = pool.namelist()[0]
        exif = Image.open(pool.open(name)).getexif()
    assert exif[ExifTags.Base.Model] == name.split("/")[1]
    assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal].startswith("2025:01:06")

    project.create_demo(demo)
    fail_calls(monkeypatch, simulation, "add_note", Crash(), numbers={2})
    with pytest.raises(Crash):
        drain()
    expire_job_leases()
    drain()

    made = Project.objects.get(name=demo.name)
    assert set(made.jobs.values_list("state", flat=True)) == {Job.State.DONE}
    annotators = Counter(answer.user for answer in standing_verdicts())
    assert {x.username: count for x, count in annotators.items()} == {
        "simulated-a": 56,
        "simulated-b": 24,
    }
    assert not any(user.has_usable_password() for user in annotators)
    assert Label.objects.filter(state=Label.State.DISPUTED).count() == Note.objects.count() == 3
    assert made.categories.exclude(examples=None).count() >= 5
    assert made.suites.get().runs.get().counts
    queue, comparison = made.queues.order_by("id")
    assert (queue.encoder, queue.audit_share) == ("", None)
    assert comparison_figures(comparison).difference.better == "new"

    visitor, names = User.objects.get(username="annotator"), list(demo.classes)
    cards = claiming.claim(visitor, queue.pk, 20).items
    truth = [names[demo.story.truth[int(card.file_name[-8:-4])]] for card in cards]
    answers = [Submission(x.id, Outcome.CLASS, y) for x, y in zip(cards, truth, strict=True)]
    feedback = answer_all(visitor, queue.pk, answers)
    bugs = [card for card, told in zip(cards, feedback, strict=True) if told.bug_number]
    assert sum(card.file_name.startswith("night/") for card in bugs) >= 5
