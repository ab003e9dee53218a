"""A project with one of everything, and requests to it that leave the database as it was."""

import copy
import re
import zlib
from dataclasses import dataclass
from http.cookies import SimpleCookie

import numpy as np
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client

from labelapp.base import columns
from labelapp.core.activity.models import Event
from labelapp.core.cases.models import Grouping, Theme
from labelapp.core.cases.themes import basis_of
from labelapp.core.classifiers.models import Revision
from labelapp.core.labeling.models import Item
from labelapp.core.projects.models import Invitation, Role
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.features.sources.folders import InPlace
from tests.labelapp.helpers import CLASSES, Site, archive, drain, label_file, npz, other_class
from tests.labelapp.web.route_builders import API, File
from tests.labelapp.web.routes import HOOK, PASSWORD
from tests.models import random_images

_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE)")


class World:
    """Everything in it that has a name has `mark` in that name, except those who call."""

    def __init__(self, root, model_file, mark, *, is_whole=True):
        self.mark, self._client = mark, Client()
        project = root.post("/projects", name=f"{mark} project", classes=CLASSES)["id"]
        self.site = site = Site(root, project, model_file)
        self.members = {role: site.member(f"{role.name}-{project}", role) for role in Role}
        self.files = {
            "model": model_file,
            "pool": npz(random_images(2)),
            "labels": label_file({"cat/0.png": "dog"}),
            "table": b"file_name,predicted\n0.png,dog\n",
        }
        self.ids = {"project": project, "project_name": f"{mark} project"}
        self._add_queue()
        self._add_people()
        if is_whole:
            self._add_the_rest()
            self._add_themes()

    def _add_queue(self):
        site, mark = self.site, self.mark
        images = {f"cat/{mark}-{n}.png": each for n, each in enumerate(random_images(12))}
        model = site.add_model(name=f"{mark} model")["id"]
        pool = site.add_pool(archive(images), name=f"{mark} pool")["id"]
        self.desk = desk = site.add_queue(images, model=model, pool=pool)
        ann = desk.of(self.members[Role.ANNOTATOR])
        wrong, cat, held = ann.claim(3)
        ann.answer(wrong, other_class(desk.predicted[wrong["file_name"]]))
        ann.answer(cat, "cat")
        ann.post("/notes", item=wrong["id"], text=f"{mark} note")
        entries = {item.pk: item.entry for item in Item.objects.filter(queue=desk.id)}
        upload = ann.caller.post("/uploads", name=f"{mark}.zip", size=1)["id"]
        self.ids |= {
            "model": model,
            "model_name": f"{mark} model",
            "pool": pool,
            "pool_name": f"{mark} pool",
            "segment": site.admin.get(f"/pools/{pool}")["segments"][0]["id"],
            "queue": desk.id,
            "queue_name": desk.get("/delete")["confirm"],
            "job": desk.started["job"],
            "item": held["id"],
            "answered_item": cat["id"],
            "image": entries[cat["id"]].image_id,
            "file_name": cat["file_name"],
            "bug": entries[wrong["id"]].index,
            "class": site.admin.get(f"/projects/{site.project}/classes")[0]["id"],
            "upload": upload,
        }

    def _add_people(self):
        admin, user = self.members[Role.ADMIN], self.site.member(f"{self.mark}-user").user
        invitation = admin.post(f"/projects/{self.site.project}/invitations", role="annotator")
        self.ids |= {
            "user": user.pk,
            "user_name": user.username,
            "token": user.tokens.get().pk,
            "invitation": Invitation.objects.get(project=self.site.project).pk,
            "invitation_secret": invitation["url"].split("/")[-2],
            "reset_secret": admin.post(f"/users/{user.pk}/password-link")["url"].split("/")[-2],
        }
        for member in self.members.values():
            member.user.set_password(PASSWORD)
            member.user.save()
            assert member.browser  # signed in now, so that no request seems to change the account

    def _add_the_rest(self):
        site, desk, root = self.site, self.desk, self.site.admin
        images = {f"{n}.png": 255 - each for n, each in enumerate(random_images(6))}
        labelled = site.add_queue(images, model=desk.model)
        imported = site.import_labels(labelled.pool, labelled.truth)
        sites = "".join(f"{name},{self.mark}-{n % 2}\n" for n, name in enumerate(desk.truth))
        root.upload(f"/pools/{desk.pool}/metadata", f"file_name,site\n{sites}".encode())
        desk.get("/slices?by=exif_date", expect=409)  # which has the tags read
        root.finish(labelled.post("/replay", methods=["random"]))
        plurals = with_own_spec(site.model_file, classes=[f"{name}s" for name in CLASSES])
        self.ids["unmapped_model"] = site.add_model(plurals, "failed")["id"]
        self.ids["table"] = site.add_model(self.files["table"], name=f"{self.mark} table")["id"]
        location = self.ids["location"] = settings.SOURCE_ROOTS[0]
        self.ids["synced_pool"] = InPlace.at(site, location, name=f"{self.mark} camera").id
        desk.get("/suspect-labels", expect=409)  # which starts to rank them
        desk.post("/training-picks", count=4)
        self._add_a_version(labelled)
        sampled = site.add_queue(model=desk.model, pool=desk.pool)
        root.get("/pools/{pool}/search?like={file_name}".format(**self.ids), expect=409)
        drain()
        sampled.post("/sign-off", width=0.5)
        cancelled = sampled.post("/retrain")["job"]
        root.post(f"/jobs/{cancelled}/cancel")
        offer = root.get(f"/pools/{desk.pool}/offers")[0]
        spare = self.members[Role.ANNOTATOR].post("/uploads", name="spare.zip", size=1)
        self.ids |= {
            "labelled_pool": labelled.pool,
            "labelled_queue": labelled.id,
            "sampled_queue": sampled.id,
            "cancelled_job": cancelled,
            "waiting_job": labelled.post("/retrain")["job"],
            "import": imported["job"],
            "offer": offer["id"],
            "offer_overwrites": offer["changes"]["changed"] + offer["changes"]["disputed"],
            "layer": root.get(f"/models/{desk.model}")["description"]["candidates"][-1]["name"],
            "webhook": root.post(f"/projects/{site.project}/webhooks", url=HOOK)["id"],
            "unused_class": root.post(f"/projects/{site.project}/classes", name="unused")["id"],
            "spare_upload": spare["id"],
        }

    def _add_themes(self):
        """Three, of which one is merged into the first."""
        made = {"project_id": self.site.project, "queue_id": self.desk.id}
        made["made_name"] = f"{self.mark} theme"
        theme, other = (Theme.objects.create(**made) for _ in range(2))
        ids = [theme.pk, other.pk, Theme.objects.create(**made, merged_into=theme).pk]
        found = {"number": np.arange(12, dtype=np.int16) % 3, "typicality": np.ones(12, "f")}
        Grouping.objects.create(
            queue_id=self.desk.id,
            format_version=Grouping.FORMAT_VERSION,
            basis=basis_of(theme.queue),
            bugs=self.desk.metrics()["bugs"],
            theme_ids=ids,
            file=columns.save(f"queues/{self.desk.id}", found),
        )
        self.ids |= {"theme": theme.pk, "other_theme": other.pk}

    def _add_a_version(self, labelled):
        """With its comparison, its run on a suite, and its parent's robustness checks."""
        root, model, pool, mark = self.site.admin, labelled.model, labelled.pool, self.mark
        version = root.post(f"/models/{model}/derive", prune_percent=80, name=f"{mark} version")
        suite = root.post("/suites", name=f"{mark} suite", pool=pool)["id"]
        # The model is right on this image, and so wide an ε breaks it at the first try.
        wide = {"pool": pool, "file_names": ["1.png"], "epsilons": [128]}
        check, stopped = (
            root.post(f"/models/{model}/robustness-checks", **wide)["id"] for _ in range(2)
        )
        root.post(f"/robustness-checks/{stopped}/cancel")
        run = root.post(f"/suites/{suite}/runs", model=version["id"])
        comparison = root.post("/comparisons", old=model, new=version["id"], pool=self.desk.pool)
        root.finish(comparison)
        self.ids |= {
            "version": version["id"],
            "newest_revision": Revision.objects.get(model=version["id"]).pk,
            "comparison": comparison["id"],
            "suite": suite,
            "suite_name": f"{mark} suite",
            "suite_run": run["id"],
            "check": check,
            "stopped_check": stopped,
            "attempt": root.get(f"/robustness-checks/{check}/images")[0]["runs"][0]["id"],
        }

    def finish_upload(self):
        path = f"{API}/uploads/{self.ids['upload']}?offset=0&crc32={zlib.crc32(b'x')}"
        assert self.members[Role.ANNOTATOR].http.put(path, b"x").json()["received"] == 1

    def send(self, route, caller, **other_ids):
        """As `caller`, or signed out for None: by token to the API, and by session to a page."""
        name = (caller or self.members[Role.ANNOTATOR]).user.username
        ids, is_api = self.ids | {"own_name": name} | other_ids, route.path.startswith(API)
        client, body, options = self._client, self.filled(route.body, ids), {}
        client.cookies = SimpleCookie()
        if caller and is_api:
            client = caller.http
        elif caller:
            client.cookies = copy.deepcopy(caller.browser.cookies)
        if isinstance(body, bytes):
            options = {"content_type": "application/octet-stream"}
        elif is_api and route.method != "GET" and not body.keys() & {"file", "file_upload"}:
            options = {"content_type": "application/json"}
        path, send = route.path.format(**ids), getattr(client, route.method.lower())
        return undone(lambda: send(path, body, **options))

    def filled(self, value, ids):
        if isinstance(value, dict):
            return {key: self.filled(each, ids) for key, each in value.items()}
        if isinstance(value, list):
            return [self.filled(each, ids) for each in value]
        if isinstance(value, File):
            name = {"model": "model.onnx", "pool": "pool.npz"}.get(value.kind, f"{value.kind}.csv")
            return SimpleUploadedFile(name, self.files[value.kind])
        return value.format(**ids) if isinstance(value, str) else value


@dataclass(frozen=True)
class Reply:
    status: int
    text: str  # the headers, the body and any message for the next page
    location: str
    has_error_message: bool
    writes: list[str]
    logged: list[str]
    body_was_read: bool

    @property
    def asks_to_sign_in(self):
        return self.status == 401 or self.location.startswith("/sign-in/?next=")

    @property
    def is_refusal(self):
        return self.status >= 400 or self.has_error_message or self.asks_to_sign_in


def undone(request):
    writes = []

    def watch(execute, sql, *arguments):
        if _WRITE.match(sql) and "last_used_on" not in sql:
            writes.append(sql)
        return execute(sql, *arguments)

    block = transaction.atomic()
    block._from_testcase = True  # as Django marks a test's own
    with block:
        events = Event.objects.count()
        with connection.execute_wrapper(watch):
            response = request()
            body = response.getvalue().decode(errors="replace")
        logged = list(Event.objects.order_by("id").values_list("action", flat=True)[events:])
        transaction.set_rollback(True)
    said = list(messages.get_messages(response.wsgi_request))
    return Reply(
        status=response.status_code,
        text="\n".join([*map(str, response.items()), body, *map(str, said)]),
        location=response.get("Location", ""),
        has_error_message=any(each.level >= messages.ERROR for each in said),
        writes=writes,
        logged=logged,
        body_was_read=response.wsgi_request._read_started,
    )
