import json

import numpy as np

from labelapp.core.labeling.models import Label
from labelapp.features.robustness import verifying
from prioritization.robustness import forest
from prioritization.robustness.verdicts import Result, Verdict
from tests.labelapp.features.robustness import linear
from tests.labelapp.features.robustness.linear import PRUNED, Check, radii
from tests.labelapp.helpers import CLASSES, logits_of, stored_files
from tests.models import random_images


def robustness_files():
    return {name for name in stored_files() if name.startswith("robustness/")}


def delete(site, path):
    site.admin.post(f"{path}/delete", confirm=site.admin.get(path)["name"])


def listed(changes):
    kinds = ("now_broken", "now_undecided", "gained")
    return [{each["file_name"] for each in changes[kind]} for kind in kinds]


def test_a_version_lists_what_it_lost_and_gained_and_outlives_its_parent(
    site, lead, model, pool, tmp_path, monkeypatch
):
    before = {name for name, radius in radii().items() if radius > 4}
    after = {name for name, radius in radii(PRUNED).items() if radius > 4}
    hard = min(before & after)
    broken_before = {name for name in radii() if radii()[name] and radii(PRUNED)[name]} - before
    parent = Check.start(lead, model, pool, epsilons=[4]).finish()
    parents_files = robustness_files()
    version = site.add_model(linear.model_file(tmp_path, PRUNED), parent=model)["id"]
    real, templates = verifying.verify, []

    def verify(subject, prop, *, template, **options):
        templates.append(template)
        if np.array_equal(prop.lower + 4, linear.IMAGES[int(hard)].ravel()):
            return Result(Verdict.TIMEOUT, 30)
        return real(subject, prop, template=template, **options)

    monkeypatch.setattr(verifying, "verify", verify)
    # An image that is disputed at this moment still has its parent's verdict once it is settled.
    label = Label.objects.filter(image__entries__file_name=min(before - after))
    settled = label.values("state", "category").get()
    label.update(state="disputed", category=None)
    [started] = lead.post(f"/models/{version}/reverify")
    label.update(**settled)
    assert lead.post(f"/models/{version}/reverify") == []
    child = Check(lead, started)
    assert listed(child.figures()["changes"]) == [set()] * 3
    changes = child.finish().figures()["changes"]
    assert listed(changes) == [before - after, {hard}, after - before]
    assert all(listed(changes))
    assert changes["from_templates"] == sum(map(bool, templates)) == len(broken_before)
    assert changes["repaired"] == len(after - before)
    lead.post(f"/models/{model}/reverify", expect=409)

    delete(site, f"/models/{model}")
    lead.get(parent.path, expect=404)
    assert child.figures()["changes"] == changes
    assert "Lost their guarantee: now broken" in child.page()
    assert robustness_files()
    assert not robustness_files() & parents_files
    delete(site, f"/pools/{pool}")
    assert not robustness_files()


def test_a_version_repeats_a_search_and_finds_the_radius_that_it_still_has(
    site, lead, model, pool, tmp_path
):
    name = next(name for name, radius in radii().items() if 0 < radii(PRUNED)[name] < 0.9 * radius)
    parent = Check.start(lead, model, pool, mode="radius", file_names=[name]).finish()
    version = site.add_model(linear.model_file(tmp_path, PRUNED), parent=model)["id"]
    child = Check(lead, lead.post(f"/models/{version}/reverify")[0]).finish()
    image, proved = child.images()[name], parent.images()[name]["proved_to"]
    assert child.figures()["changes"]["now_broken"] == [{"file_name": name, "epsilon": proved}]
    assert image["proved_to"] <= radii(PRUNED)[name] <= image["broken_from"]

    lead.finish(
        lead.http.patch(f"/api/v1/models/{model}/spec", {"std": 2}, "application/json").json()
    )
    assert child.figures()["changes"] is child.images()[name]["parent_proved_to"] is None
    both = robustness_files()
    assert lead.http.delete(f"/api/v1{parent.path}").status_code == 204
    assert set() < robustness_files() < both
    delete(site, f"/projects/{site.project}")
    assert not stored_files()


def test_a_pruned_int8_version_starts_from_the_leaves_of_its_parents_tree(
    site, lead, tmp_path, monkeypatch
):
    model, image = site.add_model()["id"], random_images(1)
    pool = linear.add_labelled_pool(site, image, logits_of(site.model_file, image).argmax(axis=1))
    parent = Check.start(lead, model, pool, epsilons=[10], seconds=600).finish().images()["0"]
    assert (parent["proved_to"], parent["kept_epsilon"]) == (10, 10)
    real, planted = forest.replant, []

    def replant(*arguments):
        for batch in real(*arguments):
            planted.extend(each for each in batch.problems if each.phases.any())
            yield batch

    def reverified(version):
        child = Check(lead, lead.post(f"/models/{version['id']}/reverify")[0]).finish()
        return child.images()["0"]["runs"], child.page()

    monkeypatch.setattr(forest, "replant", replant)
    derived = lead.post(f"/models/{model}/derive", prune_percent=3, int8=True)
    lead.finish(derived)
    [run], page = reverified(derived)
    assert (run["verdict"], run["from_template"]) == ("verified", True)
    assert len(planted) > parent["runs"][0]["nodes"] / 4
    assert "own input" not in page

    # Another architecture, of other pixels, whose outputs are in another order.
    weights = np.zeros((64, 3), np.float32)
    weights[:, 2 - CLASSES.index(parent["label"])] = np.sign(image.ravel() - 127.5)
    spec = json.dumps({"classes": CLASSES[::-1], "resize": 8, "resample": "nearest"})
    other = site.add_model(linear.model_file(tmp_path, weights), parent=model, spec=spec)
    [run], page = reverified(other)
    assert (run["verdict"], run["from_template"]) == ("verified", False)
    assert "own input" in page
