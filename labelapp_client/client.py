import contextlib
import itertools
import json
import os
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal, Self

import httpx2

from labelapp_client import replies
from labelapp_client._connection import Connection, Parsed, pauses
from labelapp_client._uploading import uploaded
from labelapp_client.errors import JobFailed, Refused, Unreachable
from labelapp_client.rows import Page, Row, Rows

FilePath = str | os.PathLike[str]
Scope = Literal["training", "labels", "bugs", "ranking"]
Change = Literal["regressed", "fixed", "still_wrong"]
Pictured = replies.Item | replies.RunImage | replies.ChangedImage | replies.UnfamiliarImage

_ROWS_PER_PAGE = 500


class Client:
    """Projects, models, pools, queues and suites are named by their ids.

    `url` and `token` default to LABELAPP_URL and LABELAPP_TOKEN. If the server stops answering,
    a call tries again for `patience` seconds, where that can do nothing twice. A call that takes a
    `timeout` waits that many seconds for a result which the server is still working out.
    """

    def __init__(
        self, url: str | None = None, *, token: str | None = None, patience: float = 120
    ) -> None:
        self._connection = Connection(url, token, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> str:
        return self._connection.url

    def projects(self) -> list[replies.Project]:
        return self._connection.get(list[replies.Project], "/projects")

    def create_project(self, name: str, classes: Sequence[str] = ()) -> replies.Project:
        """For site admins. With no `classes`, the first model that names its own gives them."""
        return self._connection.post(replies.Project, "/projects", name=name, classes=[*classes])

    def upload_model(
        self,
        project: int,
        path: FilePath,
        *more: FilePath,
        spec: Mapping[str, Any] | FilePath | None = None,
        parent: int | None = None,
        name: str | None = None,
        not_trained_on_labels: bool = False,
    ) -> replies.Created:
        """A file, a folder, or files that belong together. `spec` is its keys, or a JSON file.

        The file may be a table of the model's predictions.
        Labels that were exported earlier can judge the model only if it is `not_trained_on_labels`.
        """
        files = {}
        if isinstance(spec, Mapping):
            files["spec"] = json.dumps(dict(spec)).encode()
        elif spec is not None:
            files["spec"] = Path(spec).read_bytes()
        route, paths = f"/projects/{project}/models", [path, *more]
        return self._upload(
            replies.Created,
            route,
            paths,
            files,
            parent=parent,
            name=name,
            not_trained_on_labels=not_trained_on_labels,
        )

    def add_rows(self, model: int, path: FilePath, *, pool: int | None = None) -> replies.Started:
        """To a table of predictions. Give `pool` if its images have the names of another's."""
        return self._upload(replies.Started, f"/models/{model}/rows", [path], {}, pool=pool)

    def missing_rows(self, queue: int, *, timeout: float = 600) -> Rows[replies.MissingRow]:
        """The images for which the queue's table of predictions has no row."""
        return self._rows(replies.MissingRow, f"/queues/{queue}/missing-rows", timeout)

    def proposed_classes(self, model: int) -> dict[str, str | None] | None:
        """A class for each output, if the model's job failed because of their names."""
        return self._connection.get(replies.Model, f"/models/{model}").proposed_classes

    def confirm_classes(
        self, model: int, values: Mapping[str, str] | None = None
    ) -> replies.Started:
        """With the changes in `values`. The model's job then goes on."""
        route = f"/models/{model}/mapping"
        return self._connection.post(replies.Started, route, values=dict(values or {}))

    def upload_pool(
        self, project: int, path: FilePath, *, name: str | None = None, with_labels: bool = True
    ) -> replies.Created:
        """A file in any pool format, or a folder, whose images are named by their paths in it."""
        route = f"/projects/{project}/pools"
        return self._upload(replies.Created, route, [path], {}, name=name, with_labels=with_labels)

    def add_images(self, pool: int, path: FilePath, *, with_labels: bool = True) -> replies.Created:
        """A batch, like a pool's first. The pool's queues score it once its job is done."""
        route = f"/pools/{pool}/images"
        return self._upload(replies.Created, route, [path], {}, with_labels=with_labels)

    def upload_metadata(self, pool: int, path: FilePath) -> replies.Started:
        """A table with a file name column. Each other column can then slice the figures."""
        return self._upload(replies.Started, f"/pools/{pool}/metadata", [path], {})

    def create_pool_in_place(
        self, project: int, location: str, *, name: str = "", sync_minutes: int | None = None
    ) -> replies.Created:
        """For admins. `location` is a folder of the server, or s3://BUCKET/PREFIX."""
        body = {"location": location, "name": name, "sync_minutes": sync_minutes}
        return self._connection.post(replies.Created, f"/projects/{project}/sources", **body)

    def sync(self, pool: int) -> replies.Started:
        """Adds the new files of a pool in place. Its queues are scored once the job is done."""
        return self._connection.post(replies.Started, f"/pools/{pool}/sync")

    def source(self, pool: int) -> replies.Source:
        return self._connection.get(replies.Source, f"/pools/{pool}/source")

    def pool(self, pool: int) -> replies.Pool:
        return self._connection.get(replies.Pool, f"/pools/{pool}")

    def upload_labels(self, pool: int, path: FilePath) -> replies.Started:
        """A label file of any format. Rows that cannot be used are in the job's `warnings`.

        If it has no certain reading, the job fails, and a mapping is among the pool's `offers`.
        """
        return self._upload(replies.Started, f"/pools/{pool}/labels", [path], {})

    def offers(self, pool: int) -> list[replies.Offer]:
        return self._connection.get(list[replies.Offer], f"/pools/{pool}/offers")

    def change_mapping(
        self,
        offer: int,
        values: Mapping[str, str | None] | None = None,
        *,
        file_column: str | None = None,
        label_column: str | None = None,
    ) -> replies.Offer:
        """`values` gives a value's class, or None for no label. What is left out stays."""
        columns = {"file_column": file_column, "label_column": label_column}
        route = f"/offers/{offer}/mapping"
        return self._connection.post(replies.Offer, route, values=dict(values or {}), **columns)

    def accept_offer(self, offer: int) -> replies.Started:
        """Confirms its mapping, and imports its labels."""
        return self._connection.post(replies.Started, f"/offers/{offer}/accept")

    def undo_import(self, job: replies.Started | int) -> replies.Started:
        """Takes back the labels of an upload or a label file, and restores what they replaced."""
        job_id = job if isinstance(job, int) else job.job
        return self._connection.post(replies.Started, f"/imports/{job_id}/undo")

    def job(self, job: int) -> replies.Job:
        return self._connection.get(replies.Job, f"/jobs/{job}")

    def wait(self, job: replies.Started | int, *, timeout: float | None = None) -> replies.Job:
        """Until the job is done. Raises `JobFailed`, or `TimeoutError` after `timeout` seconds."""
        began, waits = time.monotonic(), pauses()
        while True:
            found = self.job(job.job if isinstance(job, replies.Started) else job)
            if found.state == "done":
                return found
            if found.state not in ("queued", "running"):
                raise JobFailed(found)
            if timeout is not None and time.monotonic() - began >= timeout:
                cause = found.stalled or f"It is {found.state}."
                raise TimeoutError(f'"{found.title}" did not end in time. {cause}')
            time.sleep(next(waits))

    def create_queue(
        self,
        model: int,
        pool: int,
        *,
        method: str | None = None,
        audit_share: float | None = None,
        reference: int | None = None,
        second_opinion: bool | None = None,
    ) -> replies.Created:
        """Its job waits for the model's and the pool's. None leaves an option to the server."""
        options = _given(
            method=method,
            audit_share=audit_share,
            reference=reference,
            second_opinion=second_opinion,
        )
        return self._connection.post(replies.Created, "/queues", model=model, pool=pool, **options)

    def claim(self, queue: int, count: int = 1) -> replies.Claim:
        """The caller's leases, topped up to `count` (1 to 100)."""
        route, body = f"/queues/{queue}/claim", {"count": count}
        return self._connection.call(replies.Claim, "POST", route, repeatable=True, json=body)

    def image(self, item: Pictured) -> bytes:
        """The picture, in a format that browsers show."""
        address = self._connection.on_this_server(item.image_url)
        return self._connection.send("GET", address, repeatable=True).content

    def answer(
        self,
        queue: int,
        item: replies.Item | int,
        label: str | None = None,
        *,
        outcome: Literal["class", "none_of_these", "cannot_tell", "skip"] = "class",
    ) -> replies.Feedback:
        """A class name, or another `outcome`. Answering an item again corrects the answer."""
        route = f"/queues/{queue}/labels"
        item_id = item.id if isinstance(item, replies.Item) else item
        body = {"item": item_id, "label": label, "outcome": outcome, "key": uuid.uuid4().hex}
        return self._connection.call(replies.Feedback, "POST", route, repeatable=True, json=body)

    def retrain(self, queue: int) -> replies.Started:
        route = f"/queues/{queue}/retrain"
        return self._connection.call(replies.Started, "POST", route, repeatable=True)

    def metrics(self, queue: int) -> replies.Metrics:
        return self._connection.get(replies.Metrics, f"/queues/{queue}/metrics")

    def class_metrics(self, queue: int, *, timeout: float = 600) -> Rows[replies.ClassMetrics]:
        """Precision and recall, the class with the most expected bugs first."""
        return self._rows(replies.ClassMetrics, f"/queues/{queue}/metrics/classes", timeout)

    def slices(self, queue: int, by: str, *, timeout: float = 600) -> Rows[replies.Slice]:
        """The worst first. `by` is a column of the metadata, `predicted`, `folder` or `upload`."""
        return self._rows(replies.Slice, f"/queues/{queue}/slices", timeout, by=by)

    def duplicates(
        self, pool: int, *, against: int | None = None, timeout: float = 600
    ) -> Rows[replies.Duplicate]:
        """Pairs of near-duplicates within the pool, or with another such as the training set."""
        route = f"/pools/{pool}/duplicates"
        return self._rows(replies.Duplicate, route, timeout, **_given(against=against))

    def search(
        self, pool: int, *, like: str = "", text: str = "", timeout: float = 600
    ) -> Rows[replies.Match]:
        """Up to 1,000 images, the nearest first, to the one named `like` or to some `text`."""
        return self._rows(replies.Match, f"/pools/{pool}/search", timeout, like=like, text=text)

    def batches(self, queue: int, *, timeout: float = 600) -> Rows[replies.Batch]:
        """The newest first, once it has been scored and compared with the earlier ones."""
        return self._rows(replies.Batch, f"/queues/{queue}/batches", timeout)

    def accept_batch(self, pool: int, batch: int) -> None:
        """Says that a flagged batch is normal, so that later ones like it are not flagged."""
        self._connection.send("POST", f"/pools/{pool}/batches/{batch}/accept", repeatable=True)

    def rows(self, queue: int, scope: Scope = "labels") -> Rows[replies.ExportRow]:
        """An export, without the file."""
        with tempfile.TemporaryDirectory() as folder:
            path = self.export(queue, Path(folder, "rows"), format="jsonl", scope=scope)
            with path.open("rb") as lines:
                return Rows(replies.ExportRow, map(replies.ExportRow.model_validate_json, lines))

    def export(
        self,
        queue: int,
        path: FilePath,
        *,
        format: str = "csv",
        scope: Scope = "labels",
    ) -> Path:
        """To train on it, use the scope `training`. The file appears only once it is whole."""
        return self._download(f"/queues/{queue}/export", path, format=format, scope=scope)

    def themes(self, queue: int, *, timeout: float = 600) -> Rows[replies.Theme]:
        """The model's kinds of failure, the largest first."""
        return self._rows(replies.Theme, f"/queues/{queue}/themes", timeout)

    def theme_images(self, theme: int) -> Rows[replies.ThemeImage]:
        """Its bugs and the unlabelled images that resemble them, the most typical first."""
        return self._rows(replies.ThemeImage, f"/themes/{theme}/images", 0)

    def suspect_labels(self, queue: int, *, timeout: float = 600) -> Rows[replies.SuspectLabel]:
        """Every label without a review, the likeliest to be wrong first."""
        return self._rows(replies.SuspectLabel, f"/queues/{queue}/suspect-labels", timeout)

    def pick_for_training(
        self, queue: int, count: int = 200, **filters: str | int
    ) -> Rows[replies.TrainingPick]:
        """From the whole queue, or by the image browser's filters, such as `theme=7`."""
        route = f"/queues/{queue}/training-picks"
        listed = {name: [str(value)] for name, value in filters.items()}
        self.wait(self._connection.post(replies.Started, route, count=count, filters=listed))
        return self._rows(replies.TrainingPick, route, 0)

    def have_picks_labelled(self, queue: int) -> None:
        """The queue serves its unanswered training picks before any other image."""
        self._connection.send("POST", f"/queues/{queue}/training-picks/labelling", repeatable=True)

    def export_picks(self, queue: int, path: FilePath, *, format: str = "class-folders") -> Path:
        """The training picks that have a class."""
        return self._download(f"/queues/{queue}/training-picks/export", path, format=format)

    def compare(self, old: int, new: int, pool: int) -> replies.Created:
        """Two models. The same three ids give the same comparison."""
        body = {"old": old, "new": new, "pool": pool}
        return self._connection.call(
            replies.Created, "POST", "/comparisons", repeatable=True, json=body
        )

    def comparison(self, comparison: int, *, timeout: float = 600) -> replies.Comparison:
        return self._once_ready(replies.Comparison, f"/comparisons/{comparison}", timeout)

    def comparison_images(
        self, comparison: int, change: Change = "regressed", *, timeout: float = 600
    ) -> Rows[replies.ChangedImage]:
        route = f"/comparisons/{comparison}/images"
        return self._rows(replies.ChangedImage, route, timeout, change=change)

    def comparison_slices(
        self, comparison: int, *, timeout: float = 600
    ) -> Rows[replies.WorseSlice]:
        """Those on which the new version is worse."""
        return self._rows(replies.WorseSlice, f"/comparisons/{comparison}/slices", timeout)

    def set_state(self, queue: int, state: Literal["open", "paused", "closed"]) -> None:
        """A comparison's queue starts paused. Open it to label the disagreements."""
        route = f"/queues/{queue}/settings"
        self._connection.send("PATCH", route, repeatable=True, json={"state": state})

    def freeze_suite(self, pool: int, name: str, *, bugs_of: int | None = None) -> replies.Suite:
        """The pool's settled labels, or only those that are bugs of the model `bugs_of`."""
        return self._connection.post(
            replies.Suite, "/suites", pool=pool, name=name, bugs_of=bugs_of
        )

    def suite(self, suite: int) -> replies.Suite:
        return self._connection.get(replies.Suite, f"/suites/{suite}")

    def run_suite(self, suite: int, model: int, *, baseline: int | None = None) -> replies.Created:
        """Against `baseline`, or else the model's parent."""
        route = f"/suites/{suite}/runs"
        return self._connection.post(replies.Created, route, model=model, baseline=baseline)

    def suite_run(self, run: int) -> replies.Run:
        return self._connection.get(replies.Run, f"/suite-runs/{run}")

    def suite_run_images(
        self, run: int, change: Change = "regressed"
    ) -> Iterator[replies.RunImage]:
        """Fetched page by page, as they are taken."""
        return self._paged(replies.RunImage, f"/suite-runs/{run}/images", 0, change=change)

    def _download(self, route: str, path: FilePath, **query: str) -> Path:
        path = Path(path)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            response = self._connection.send(
                "GET", route, repeatable=True, stream=True, params=query
            )
            with contextlib.closing(response), draft.open("wb") as file:
                try:
                    file.writelines(response.iter_bytes())
                except httpx2.RequestError as error:
                    raise Unreachable("The export was cut short, and was not kept.") from error
            return draft.replace(path)

    def _rows(self, kind: type[Row], route: str, timeout: float, **query: object) -> Rows[Row]:
        return Rows(kind, self._paged(kind, route, timeout, **query))

    def _paged(self, kind: type[Row], route: str, timeout: float, **query: object) -> Iterator[Row]:
        pages: Any = Page.__class_getitem__(kind)
        for offset in itertools.count(step=_ROWS_PER_PAGE):
            window = {"offset": offset, "limit": _ROWS_PER_PAGE}
            page = self._once_ready(pages, route, timeout, **query, **window)
            yield from page.items
            if offset + _ROWS_PER_PAGE >= page.count:
                return

    def _once_ready(
        self, kind: type[Parsed], route: str, timeout: float, **query: object
    ) -> Parsed:
        deadline, waits = time.monotonic() + timeout, pauses()
        while True:
            try:
                return self._connection.get(kind, route, **query)
            except Refused as error:
                if error.status != HTTPStatus.CONFLICT or time.monotonic() >= deadline:
                    raise
            time.sleep(next(waits))

    def _upload(
        self,
        kind: type[Parsed],
        route: str,
        paths: Sequence[FilePath],
        files: dict[str, bytes],
        **fields: object,
    ) -> Parsed:
        with uploaded(self._connection, [Path(each) for each in paths]) as ids:
            data = _given(**fields, file_upload=ids)
            return self._connection.call(kind, "POST", route, data=data, files=files)


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
