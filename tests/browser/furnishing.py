"""A project with something on every page, and long names throughout."""

import json

from tests.browser.steps import small_queue
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.features.sources.folders import picture, write
from tests.labelapp.helpers import archive, label_file
from tests.models import random_images

# With a word that is wider than a phone, as a file's name often is.
LONG = "of the autumn_collection_photographed_in_the_northern_warehouse_2031 with a second camera"
CLASSES = ["cat", "dog", f"fox {LONG}"]


def furnish(server, folder):
    """Returns the project's pages to start from, and those that only a visitor sees."""
    api = server.admin
    project, queue = small_queue(server, folder, classes=CLASSES, images=40, audit_share=0.3)
    model, pool = (api.get(f"/queues/{queue}")[key] for key in ("model", "pool"))
    base = f"/projects/{project}"

    def upload(path, name, content, **fields):
        (folder / name).write_bytes(content)
        return api.upload(path, folder / name, **fields)

    for method, path in (
        ("PATCH", base),
        ("PUT", f"/models/{model}/name"),
        ("PUT", f"/pools/{pool}/name"),
    ):
        api.request(path, json.dumps({"name": f"All {LONG}"}).encode(), method=method)
    items = api.post(f"/queues/{queue}/claim", count=24)["items"]
    answers = [{"item": each["id"], "label": CLASSES[each["id"] % 3]} for each in items]
    api.post(f"/queues/{queue}/labels/batch", answers=answers)
    api.post(f"/queues/{queue}/notes", item=items[0]["id"], text=f"Blurred, like most {LONG}.")
    version = api.post(f"/models/{model}/derive", prune_percent=80)
    suite = api.post("/suites", name=f"Bugs {LONG}", pool=pool)["id"]

    # Folders that only resemble classes make an offer that needs a mapping.
    names = [f"{('cats', 'dogs')[n % 2]}/{n} {LONG}.png" for n in range(4)]
    other = upload(
        f"{base}/pools", "more.zip", archive(dict(zip(names, 255 - random_images(4), strict=True)))
    )
    write(camera := folder / LONG, {"a.png": picture(99), f"{LONG}.png": b"x"})
    synced = api.post(f"{base}/sources", location=str(camera))
    plurals = [f"{name}s" for name in CLASSES]
    own_names = with_own_spec((folder / "model.onnx").read_bytes(), classes=plurals)
    unmapped = upload(f"{base}/models", "other.onnx", own_names)
    api.finish(other)
    api.finish(synced)
    api.finish(version)
    labels = label_file(dict.fromkeys(names[:2], "dog"))
    sites = "".join(f"{each['file_name']},{each['id'] % 2} {LONG}\n" for each in items)
    check = {"pool": pool, "count": 4, "epsilons": [128], "seconds": 1}
    for started in [
        upload(f"/pools/{other['id']}/labels", "labels.csv", labels),
        upload(f"/pools/{pool}/metadata", "sites.csv", f"file_name,site {LONG}\n{sites}".encode()),
        api.post(f"/queues/{queue}/retrain"),
        api.post(f"/suites/{suite}/runs", model=version["id"]),
        api.post("/comparisons", old=model, new=version["id"], pool=pool),
        api.post(f"/models/{model}/robustness-checks", **check),
    ]:
        api.finish(started)
    api.finish(unmapped, "failed")
    api.finish(api.post(f"/queues/{queue}/bugs/groups"))

    in_slice = json.dumps({"by": f"site {LONG}", "value": "(no value)"}).encode()
    api.request(f"/queues/{queue}/focus", in_slice, method="PUT")

    server.client(LONG.replace(" ", "-"), "annotator", project)
    member = next(each for each in api.get("/users") if "autumn" in each["username"])
    for_visitors = [
        "/sign-in/",
        api.post(f"{base}/invitations", role="annotator")["url"],
        api.post(f"/users/{member['id']}/password-link")["url"],
    ]
    # Each of these models and pools has sections that the others lack.
    starts = [
        f"{base}/",
        f"{base}/start/",
        f"/queues/{queue}/dashboard/",
        f"/pools/{pool}/",
        f"/pools/{other['id']}/",
        f"/pools/{synced['id']}/",
    ]
    starts += [f"/models/{each}/" for each in (model, version["id"], unmapped["id"])]
    # Forms on a model's page post to these, which show themselves only after a refusal.
    starts += [f"/models/{model}/derive/", f"/models/{version['id']}/agreement/"]
    starts += [f"/models/{model}/checks/{pool}/", f"/queues/{queue}/ranker/"]
    return starts, for_visitors
