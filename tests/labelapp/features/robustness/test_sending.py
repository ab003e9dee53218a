import io

import numpy as np
from PIL import Image

from labelapp.core.pools.content import image_bytes
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.pools.selectors import pools_with_images
from tests.labelapp.features.robustness.linear import Check, add_labelled_pool, radii
from tests.labelapp.helpers import CLASSES, logits_of
from tests.models import random_images


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data))).astype(int)


def test_counterexamples_that_survive_storage_reach_a_pool_once_and_unlabelled(site, lead):
    model = site.add_model(spec='{"resize": 12, "crop": [8, 8]}')["id"]
    images = random_images(4, side=12)
    inputs = images[:, 2:10, 2:10]
    labels = logits_of(site.model_file, inputs).argmax(axis=1)
    pool = add_labelled_pool(site, images, labels)
    check = Check.start(lead, model, pool, epsilons=[60.5]).finish()
    found = check.images()
    for name, image in found.items():
        [run], original = image["runs"], inputs[int(name)]
        exact = np.load(io.BytesIO(check.download(f"/runs/{run['id']}/exact.npz")))
        altered = exact["counterexample"][..., 0]
        assert CLASSES[logits_of(site.model_file, altered[None]).argmax()] == run["mistaken_for"]
        assert (pixels_of(check.download(f"/runs/{run['id']}/original.png")) == original).all()
        difference = pixels_of(check.download(f"/runs/{run['id']}/difference.png")) - 127.5
        assert np.corrcoef(difference.ravel(), (altered - original).ravel())[0, 1] > 0.999

    check.post("/send", pool=pool, expect=400)
    sent = check.post("/send")
    nothing = {"sent": 0, "pool": None, "job": None}
    assert check.post("/send") == nothing
    lead.finish(sent)
    assert check.post("/send", pool=sent["pool"]) == nothing
    again = Check.start(lead, model, pool, epsilons=[60.5]).finish()
    assert again.post("/send", pool=sent["pool"]) == nothing
    made = lead.get(f"/pools/{sent['pool']}")
    assert (sent["sent"], made["images"], made["labelled"], Pool.objects.count()) == (4, 4, 0, 2)
    assert [each.pk for each in pools_with_images(Pool.objects.first().project)] == [
        pool,
        sent["pool"],
    ]
    entries = Entry.objects.filter(pool=sent["pool"]).order_by("file_name")
    for entry, index in zip(entries, map(int, found), strict=True):
        seen = pixels_of(image_bytes(entry.image))[2:10, 2:10]
        assert np.abs(seen - inputs[index]).max() <= 60
        assert logits_of(site.model_file, seen[None]).argmax() != labels[index]
    site.import_labels(sent["pool"], {entries[0].file_name: "bird"})
    assert check.page().count("That image is labelled <strong>bird") == 1


def test_a_counterexample_that_rounding_undoes_is_not_sent(lead, model, pool):
    name, radius = next(each for each in radii().items() if each[1] > 1 and each[1] % 1 < 0.9)
    epsilon = int(radius) + 0.95
    check = Check.start(lead, model, pool, epsilons=[epsilon], file_names=[name]).finish()
    [run] = check.images()[name]["runs"]
    assert (run["verdict"], run["survives_rounding"]) == ("falsified", False)
    assert check.post("/send")["sent"] == 0
    deleting = f"/robustness/{check.started['id']}/delete/"
    assert "loses its verdicts" in lead.browser.get(deleting).text
    assert lead.browser.post(deleting).url == f"/models/{model}/"
    lead.get(check.path, expect=404)
