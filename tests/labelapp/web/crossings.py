"""Requests that are in order but for one id, `their_...`, which is another project's."""

from tests.labelapp.web.route_builders import (
    ADMIN,
    ANNOTATOR,
    LEAD,
    api,
    button,
    call_and_form,
    page,
)
from tests.labelapp.web.routes import (
    COMPARED,
    LABELS,
    LEADS_QUEUE,
    MODEL,
    SETTINGS,
    STRESS,
    VERIFIED,
)

CROSSINGS = [
    api(ADMIN, "POST /queues", model="{their_model}", pool="{pool}"),
    api(ADMIN, "POST /queues", model="{model}", pool="{their_pool}"),
    api(ADMIN, "POST /queues", model="{model}", pool="{pool}", reference="{their_pool}"),
    api(ADMIN, "POST /stress-pools", pool="{their_pool}", **STRESS),
    api(ADMIN, "POST /stress-pools", pool="{labelled_pool}", **STRESS | {"model": "{their_model}"}),
    api(ADMIN, "GET /pools/{pool}/second-opinion?reference={their_pool}"),
    api(ADMIN, "GET /models/{model}/checks/{their_pool}"),
    api(ADMIN, "POST /models/{model}/checks/{their_pool}"),
    api(ADMIN, "POST /models/{model}/checks/{their_pool}/labels"),
    api(ADMIN, "POST /pools/{pool}/labels", file=LABELS, segment="{their_segment}"),
    api(ADMIN, "POST /pools/{pool}/batches/{their_segment}/accept"),
    api(ADMIN, "PATCH /classes/{class}", examples=["{their_image}"]),
    api(ADMIN, "PATCH /queues/{queue}/settings", assignees=["{their_user_name}"]),
    api(ADMIN, "PUT /projects/{project}/members/{their_user}", role="lead"),
    api(ADMIN, "DELETE /projects/{project}/members/{their_user}"),
    api(ADMIN, "DELETE /projects/{project}/invitations/{their_invitation}"),
    api(ANNOTATOR, "POST /queues/{queue}/labels", item="{their_item}", label="cat"),
    api(ANNOTATOR, "POST /queues/{queue}/undo", item="{their_answered_item}"),
    api(ANNOTATOR, "POST /queues/{queue}/notes", item="{their_item}", text="Blurred"),
    *(
        api(ADMIN, f"POST {path}", file_upload="{their_upload}")
        for path in (
            "/projects/{project}/models",
            "/projects/{project}/pools",
            "/pools/{pool}/images",
            "/pools/{pool}/labels",
        )
    ),
    button(ADMIN, "/projects/{project}/pools/new/", file_upload="{their_upload}"),
    button(ANNOTATOR, "/projects/{project}/queues/new/", model="{their_model}", pool="{pool}"),
    button(ANNOTATOR, "/projects/{project}/queues/new/", model="{model}", pool="{their_pool}"),
    button(
        ADMIN,
        "/projects/{project}/queues/new/",
        model="{model}",
        pool="{pool}",
        reference="{their_pool}",
        **LEADS_QUEUE,
    ),
    button(
        ADMIN,
        "/pools/{labelled_pool}/stress/new/",
        failure_share=20,
        **STRESS | {"model": "{their_model}"},
    ),
    button(ADMIN, "/models/{model}/checks/", pool="{their_pool}"),
    page(ADMIN, "/models/{model}/checks/{their_pool}/"),
    button(ADMIN, "/models/{model}/checks/{their_pool}/labels/"),
    button(LEAD, "/classes/{class}/", examples="{their_image}"),
    button(ADMIN, "/queues/{queue}/settings/", assignees="{their_user_name}", **SETTINGS),
    button(ADMIN, "/queues/{queue}/review/", image="{their_image}", label="dog"),
    button(ADMIN, "/queues/{queue}/images/{bug}/label/", verdict="{their_class}"),
    button(ADMIN, "/projects/{project}/members/{their_user}/", role=2),
    button(ADMIN, "/projects/{project}/invitations/{their_invitation}/revoke/"),
    *call_and_form(
        "/projects/{project}/models",
        "/projects/{project}/models/new/",
        file=MODEL,
        parent="{their_model}",
    ),
    *(
        route
        for change in ({"old": "{their_model}"}, {"new": "{their_model}"}, {"pool": "{their_pool}"})
        for route in call_and_form(
            "/comparisons", "/projects/{project}/comparisons/new/", **COMPARED | change
        )
    ),
    *call_and_form("/queues/{queue}/versions", "/queues/{queue}/versions/", model="{their_model}"),
    *call_and_form(
        "/queues/{queue}/switch", "/queues/{queue}/switch/{their_queue}/", to="{their_queue}"
    ),
    api(LEAD, "POST /models/{model}/derive", int8=True, pool="{their_pool}"),
    *call_and_form(
        "/models/{version}/agreement", "/models/{version}/agreement/", pool="{their_pool}"
    ),
    *(
        route
        for body in (
            {"pool": "{their_pool}"},
            {"pool": "{labelled_pool}", "bugs_of": "{their_model}"},
        )
        for route in call_and_form("/suites", "/projects/{project}/suites/new/", name="New", **body)
    ),
    *call_and_form("/suites/{suite}/runs", "/suites/{suite}/", model="{their_model}"),
    *call_and_form(
        "/suites/{suite}/runs", "/suites/{suite}/", model="{model}", baseline="{their_model}"
    ),
    *call_and_form(
        "/models/{model}/robustness-checks",
        "/models/{model}/robustness/new/",
        pool="{their_pool}",
        **VERIFIED,
    ),
    *call_and_form(
        "/robustness-checks/{check}/send", "/robustness/{check}/send/", pool="{their_pool}"
    ),
    # Another check's run, since a run is reached through its check alone.
    api(LEAD, "GET /robustness-checks/{stopped_check}/runs/{attempt}/exact.npz"),
]
