"""Every page and API route, with who may use it and a request that it accepts.

A name in braces is filled from `world.World.ids`.
"""

from tests.labelapp.web.route_builders import (
    ADMIN,
    ANNOTATOR,
    ANY_ADMIN,
    ANYONE,
    API,
    LEAD,
    OWNER,
    SIGNED_IN,
    SITE_ADMIN,
    File,
    Route,
    api,
    button,
    form,
    page,
)

MODEL, POOL, LABELS = File("model"), File("pool"), File("labels")
PASSWORD = "a long and unusual phrase"
HOOK = "https://hooks.invalid/in"
NEW_PASSWORD = {"new_password1": PASSWORD + "!", "new_password2": PASSWORD + "!"}
STRESS = {"model": "{model}", "scenario": "rotate", "max_images": 5}
LEADS_QUEUE = {"method": "auto", "audit_share": 5}
SETTINGS = {"state": "paused", "audit_share": 5, "second_share": 0, "gold_share": 0}
COMPARED = {"old": "{model}", "new": "{version}", "pool": "{labelled_pool}"}
VERIFIED = {"mode": "radius", "count": 1, "seed": 0, "seconds": 1}
RENAMED_BY_LEADS = ("model", "pool", "queue")
DELETABLE = ("project", "queue", "model", "pool", "suite")

# These alone may tell an annotator a prediction.
ANSWERS = [
    api(ANNOTATOR, "POST /queues/{queue}/labels", item="{item}", label="cat"),
    api(
        ANNOTATOR, "POST /queues/{queue}/labels/batch", answers=[{"item": "{item}", "label": "cat"}]
    ),
]

CALLS = [
    page(ANYONE, "/healthz"),
    api(ANYONE, "GET /docs"),
    api(ANYONE, "GET /openapi.json"),
    # People
    api(SIGNED_IN, "GET /me"),
    api(SIGNED_IN, "GET /users"),
    api(SIGNED_IN, "POST /keymap", changes={"skip": "KeyQ"}),
    api(ADMIN, "POST /users/{user}/deactivate"),
    api(ADMIN, "POST /users/{user}/reactivate"),
    api(ADMIN, "POST /users/{user}/password-link"),
    api(SITE_ADMIN, "POST /users/{user}/site-admin", is_site_admin=True),
    api(ADMIN, "GET /users/{user}/tokens"),
    api(ADMIN, "DELETE /tokens/{token}"),
    api(ADMIN, "GET /projects/{project}/members"),
    api(ADMIN, "PUT /projects/{project}/members/{user}", role="lead"),
    api(ADMIN, "DELETE /projects/{project}/members/{user}"),
    api(ADMIN, "GET /projects/{project}/invitations"),
    api(ADMIN, "POST /projects/{project}/invitations", role="lead"),
    api(ADMIN, "DELETE /projects/{project}/invitations/{invitation}"),
    # Projects
    api(SIGNED_IN, "GET /projects"),
    api(SITE_ADMIN, "POST /projects", name="New", classes=["a", "b"]),
    api(ANNOTATOR, "GET /projects/{project}"),
    api(ADMIN, "PATCH /projects/{project}", name="New"),
    *(api(LEAD, f"PUT /{noun}s/{{{noun}}}/name", name="New") for noun in RENAMED_BY_LEADS),
    api(ADMIN, "POST /projects/{project}/archive"),
    api(ADMIN, "POST /projects/{project}/restore"),
    api(ANNOTATOR, "GET /projects/{project}/classes"),
    api(ADMIN, "POST /projects/{project}/classes", name="fish"),
    api(LEAD, "PATCH /classes/{class}", description="Purrs", examples=["{image}"]),
    api(ADMIN, "PATCH /classes/{class}", name="lion"),
    api(ADMIN, "DELETE /classes/{unused_class}"),
    *(api(ADMIN, f"GET /{noun}s/{{{noun}}}/delete") for noun in DELETABLE),
    *(
        api(ADMIN, f"POST /{noun}s/{{{noun}}}/delete", confirm=f"{{{noun}_name}}")
        for noun in DELETABLE
    ),
    api(ADMIN, "GET /projects/{project}/activity"),
    api(SITE_ADMIN, "GET /activity"),
    api(ADMIN, "GET /projects/{project}/webhooks"),
    api(ADMIN, "POST /projects/{project}/webhooks", url=HOOK),
    api(ADMIN, "POST /webhooks/{webhook}/test"),
    api(ADMIN, "GET /webhooks/{webhook}/deliveries"),
    api(ADMIN, "DELETE /webhooks/{webhook}"),
    # Jobs
    api(ANNOTATOR, "GET /jobs/{job}"),
    api(ADMIN, "GET /projects/{project}/jobs"),
    api(ADMIN, "POST /jobs/{waiting_job}/cancel"),
    api(ADMIN, "POST /jobs/{cancelled_job}/retry"),
    api(ANY_ADMIN, "GET /workers"),
    # Uploads
    api(SIGNED_IN, "GET /uploads"),
    api(SIGNED_IN, "POST /uploads", name="new.zip", size=4),
    api(OWNER, "GET /uploads/{upload}"),
    Route(OWNER, "PUT", API + "/uploads/{upload}?offset=0&crc32=2363233923", b"x"),
    api(OWNER, "DELETE /uploads/{spare_upload}"),
    # Models
    api(ANNOTATOR, "POST /projects/{project}/models", file=MODEL),
    api(ANNOTATOR, "GET /models/{model}"),
    api(ANNOTATOR, "GET /models/{model}/revisions"),
    api(LEAD, "PATCH /models/{model}/spec", scale=2),
    api(LEAD, "POST /models/{unmapped_model}/mapping", values={}),
    api(ADMIN, "PATCH /models/{model}/spec", layer_count=3),
    api(LEAD, "GET /models/{model}/checks/{pool}"),
    api(LEAD, "POST /models/{model}/checks/{pool}"),
    api(LEAD, "POST /models/{model}/checks/{pool}/labels"),
    # Pools
    api(ANNOTATOR, "POST /projects/{project}/pools", file=POOL),
    api(ANNOTATOR, "GET /pools/{pool}"),
    api(ANNOTATOR, "GET /pools/{pool}/second-opinion?reference={labelled_pool}"),
    api(ANNOTATOR, "GET /images/{image}"),
    api(ANNOTATOR, "GET /images/{image}/preview"),
    api(ANNOTATOR, "GET /images/{image}/thumbnail"),
    api(LEAD, "POST /pools/{pool}/images", file=POOL),
    api(LEAD, "POST /pools/{pool}/labels", file=LABELS, segment="{segment}"),
    api(LEAD, "GET /pools/{labelled_pool}/imports"),
    api(LEAD, "GET /imports/{import}/undo"),
    api(LEAD, "POST /imports/{import}/undo"),
    api(LEAD, "GET /pools/{pool}/offers"),
    api(LEAD, "POST /offers/{offer}/mapping", values={}),
    api(LEAD, "POST /offers/{offer}/accept"),
    api(LEAD, "DELETE /offers/{offer}"),
    api(LEAD, "GET /pools/{pool}/export"),
    api(LEAD, "POST /stress-pools", pool="{labelled_pool}", **STRESS),
    # The desk
    api(ANNOTATOR, "POST /queues", model="{model}", pool="{pool}"),
    api(LEAD, "POST /queues", model="{model}", pool="{pool}", reference="{labelled_pool}"),
    api(ANNOTATOR, "GET /queues/{queue}"),
    api(ANNOTATOR, "GET /queues/{queue}/classes"),
    api(ANNOTATOR, "GET /queues/{queue}/instructions"),
    api(ANNOTATOR, "GET /queues/{queue}/history"),
    api(ANNOTATOR, "POST /queues/{queue}/claim", count=1),
    *ANSWERS,
    api(ANNOTATOR, "POST /queues/{queue}/labels", item="{item}", outcome="skip"),
    api(
        ANNOTATOR,
        "POST /queues/{queue}/labels/batch",
        answers=[{"item": "{item}", "outcome": "skip"}, {"item": "{item}", "label": "no class"}],
    ),
    api(ANNOTATOR, "POST /queues/{queue}/undo", item="{answered_item}"),
    api(ANNOTATOR, "GET /queues/{queue}/progress"),
    api(ANNOTATOR, "POST /queues/{queue}/notes", item="{item}", text="Blurred"),
    # Running a queue
    api(LEAD, "GET /queues/{queue}/settings"),
    api(LEAD, "PATCH /queues/{queue}/settings", show_prediction=True, assignees=["{user_name}"]),
    api(LEAD, "GET /queues/{queue}/disputes"),
    api(LEAD, "GET /queues/{queue}/people"),
    api(LEAD, "POST /images/{image}/review", label="dog"),
    api(LEAD, "GET /queues/{queue}/rankers"),
    api(LEAD, "POST /queues/{queue}/retrain"),
    api(LEAD, "POST /queues/{queue}/rescore"),
    # Results
    api(LEAD, "GET /queues/{queue}/metrics"),
    api(LEAD, "GET /queues/{queue}/report.html"),
    api(LEAD, "GET /queues/{queue}/metrics/classes"),
    api(LEAD, "GET /queues/{queue}/sign-off/plan"),
    api(LEAD, "POST /queues/{queue}/sign-off", width=0.5),
    api(LEAD, "DELETE /queues/{sampled_queue}/sign-off"),
    api(LEAD, "GET /queues/{labelled_queue}/replay"),
    api(LEAD, "POST /queues/{labelled_queue}/replay", methods=["random"]),
    api(LEAD, "GET /queues/{queue}/bugs"),
    api(LEAD, "POST /queues/{queue}/bugs", entries=["{bug}"], status="fixed"),
    api(LEAD, "POST /queues/{queue}/bugs/groups"),
    api(LEAD, "GET /queues/{queue}/confusion"),
    api(LEAD, "GET /queues/{queue}/export.csv"),
    api(LEAD, "GET /queues/{queue}/export?scope=ranking"),
    api(LEAD, "GET /queues/{queue}/export/counts"),
    # Versions
    api(ANNOTATOR, "POST /projects/{project}/models", file=MODEL, parent="{model}"),
    api(LEAD, "POST /comparisons", **COMPARED),
    api(LEAD, "GET /comparisons/{comparison}"),
    api(LEAD, "GET /comparisons/{comparison}/images"),
    api(LEAD, "POST /queues/{queue}/versions", model="{version}"),
    api(LEAD, "POST /queues/{queue}/switch", to="{sampled_queue}"),
    # Compression
    api(ANNOTATOR, "POST /models/{model}/derive", int8=True),
    api(ANNOTATOR, "GET /models/{version}/derivation"),
    api(ANNOTATOR, "POST /models/{version}/agreement", pool="{pool}"),
    api(LEAD, "GET /models/{model}/download"),
    api(ANNOTATOR, "GET /models/{model}/spec.json"),
    # Suites
    api(LEAD, "POST /suites", name="New", pool="{labelled_pool}", bugs_of="{model}"),
    api(LEAD, "GET /projects/{project}/suites"),
    api(LEAD, "GET /suites/{suite}"),
    api(LEAD, "POST /suites/{suite}/runs", model="{version}"),
    api(LEAD, "GET /suites/{suite}/runs"),
    api(LEAD, "GET /suite-runs/{suite_run}"),
    api(LEAD, "GET /suite-runs/{suite_run}/images"),
    # Robustness
    api(LEAD, "POST /models/{model}/robustness-checks", pool="{labelled_pool}", **VERIFIED),
    api(LEAD, "GET /models/{model}/robustness-checks"),
    api(LEAD, "POST /models/{version}/reverify"),
    api(LEAD, "GET /robustness-checks/{check}"),
    api(LEAD, "DELETE /robustness-checks/{check}"),
    api(LEAD, "GET /robustness-checks/{check}/images"),
    api(LEAD, "GET /robustness-checks/{check}/export.csv"),
    api(LEAD, "GET /robustness-checks/{check}/runs/{attempt}/counterexample.png"),
    api(LEAD, "POST /robustness-checks/{stopped_check}/cancel"),
    api(LEAD, "POST /robustness-checks/{stopped_check}/continue"),
    api(LEAD, "POST /robustness-checks/{check}/send"),
]

PAGES = [
    # People
    *form(ANYONE, "/sign-in/", username="{own_name}", password=PASSWORD),
    *form(
        ANYONE, "/join/{invitation_secret}/", username="n", password1=PASSWORD, password2=PASSWORD
    ),
    *form(ANYONE, "/reset/{reset_secret}/", **NEW_PASSWORD),
    button(SIGNED_IN, "/sign-out/"),
    *form(SIGNED_IN, "/account/", name="A script"),
    *form(SIGNED_IN, "/account/password/", old_password=PASSWORD, **NEW_PASSWORD),
    button(ADMIN, "/account/tokens/{token}/revoke/"),
    page(SITE_ADMIN, "/accounts/"),
    *form(ADMIN, "/accounts/{user}/", action="deactivate"),
    button(SITE_ADMIN, "/accounts/{user}/", action="promote"),
    *form(ADMIN, "/projects/{project}/members/", role=2),
    button(ADMIN, "/projects/{project}/members/{user}/", role=2),
    button(ADMIN, "/projects/{project}/invitations/{invitation}/revoke/"),
    # Projects
    page(SIGNED_IN, "/"),
    *form(SITE_ADMIN, "/projects/new/", name="New", classes="a,b"),
    page(ANNOTATOR, "/projects/{project}/"),
    page(ADMIN, "/projects/{project}/settings/"),
    page(LEAD, "/projects/{project}/start/"),
    button(LEAD, "/projects/{project}/start/", model=MODEL, images=POOL),
    button(LEAD, "/projects/{project}/start/queue/", revision="{newest_revision}"),
    button(ADMIN, "/projects/{project}/rename/", name="New"),
    *(button(LEAD, f"/{noun}s/{{{noun}}}/rename/", name="New") for noun in RENAMED_BY_LEADS),
    button(ADMIN, "/projects/{project}/archive/"),
    page(ANNOTATOR, "/projects/{project}/classes/"),
    button(ADMIN, "/projects/{project}/classes/", name="fish"),
    *form(LEAD, "/classes/{class}/", description="Purrs", examples="{image}"),
    button(ADMIN, "/classes/{unused_class}/remove/"),
    *(
        route
        for noun in DELETABLE
        for route in form(ADMIN, f"/{noun}s/{{{noun}}}/delete/", confirm=f"{{{noun}_name}}")
    ),
    page(ADMIN, "/projects/{project}/activity/"),
    page(SITE_ADMIN, "/activity/"),
    *form(ADMIN, "/projects/{project}/webhooks/", url=HOOK, events="job.finished"),
    button(ADMIN, "/webhooks/{webhook}/test/"),
    button(ADMIN, "/webhooks/{webhook}/remove/"),
    # Jobs
    page(ADMIN, "/projects/{project}/jobs/"),
    page(SITE_ADMIN, "/jobs/"),
    button(ADMIN, "/jobs/{waiting_job}/cancel/"),
    button(ADMIN, "/jobs/{cancelled_job}/retry/"),
    # Models
    *form(ANNOTATOR, "/projects/{project}/models/new/", file=MODEL),
    page(ANNOTATOR, "/models/{model}/"),
    *form(LEAD, "/models/{unmapped_model}/mapping/"),
    *form(LEAD, "/models/{model}/spec/", scale=2, channel_order="RGB", revision=1),
    *form(ADMIN, "/models/{model}/layers/", layers="{layer}", revision=1),
    button(LEAD, "/models/{model}/apply/", changes='{{"scale": 2}}', revision=1),
    button(LEAD, "/models/{model}/checks/", pool="{pool}"),
    page(LEAD, "/models/{model}/checks/{pool}/"),
    button(LEAD, "/models/{model}/checks/{pool}/labels/"),
    # Pools
    *form(ANNOTATOR, "/projects/{project}/pools/new/", file=POOL),
    page(ANNOTATOR, "/pools/{pool}/"),
    *form(LEAD, "/pools/{pool}/images/new/", file=POOL),
    *form(LEAD, "/pools/{pool}/labels/new/", file=LABELS),
    button(LEAD, "/offers/{offer}/", seen="{offer_overwrites}"),
    *form(LEAD, "/offers/{offer}/mapping/", confirmed=""),
    *form(LEAD, "/imports/{import}/undo/"),
    page(LEAD, "/pools/{pool}/export/"),
    *form(LEAD, "/pools/{labelled_pool}/stress/new/", failure_share=20, **STRESS),
    # Queues
    *form(ANNOTATOR, "/projects/{project}/queues/new/", model="{model}", pool="{pool}"),
    page(ANNOTATOR, "/queues/{queue}/label/"),
    *form(LEAD, "/queues/{queue}/settings/", assignees="{user_name}", **SETTINGS),
    *form(LEAD, "/queues/{queue}/review/", image="{image}", label="dog"),
    page(LEAD, "/queues/{queue}/people/"),
    button(LEAD, "/queues/{queue}/gold/", entry="{bug}"),
    page(LEAD, "/queues/{queue}/ranker/"),
    button(LEAD, "/queues/{queue}/retrain/"),
    button(LEAD, "/queues/{queue}/rescore/"),
    # Results
    page(LEAD, "/queues/{queue}/dashboard/"),
    page(LEAD, "/queues/{queue}/by-class/"),
    button(LEAD, "/queues/{queue}/sign-off/", points=50),
    button(LEAD, "/queues/{sampled_queue}/sign-off/cancel/"),
    *form(LEAD, "/queues/{labelled_queue}/replay/", methods="random", budget=5),
    page(LEAD, "/queues/{queue}/export/"),
    page(LEAD, "/queues/{queue}/errors/"),
    *form(LEAD, "/queues/{queue}/errors/gallery/", entry="{bug}", new_status="fixed"),
    *form(LEAD, "/queues/{queue}/images/", entry="{bug}", add_tags="dark"),
    *form(LEAD, "/pools/{pool}/images/", entry="{bug}", add_tags="dark"),
    *form(LEAD, "/pools/{pool}/images/{bug}/", add_tags="dark"),
    button(LEAD, "/pools/{pool}/images/{bug}/label/", verdict="{class}"),
    page(LEAD, "/queues/{queue}/images/export/"),
    page(LEAD, "/pools/{pool}/images/export/"),
    page(LEAD, "/queues/{queue}/errors/map/"),
    page(LEAD, "/queues/{queue}/errors/notes/"),
    button(LEAD, "/queues/{queue}/errors/survey/"),
    *form(LEAD, "/queues/{queue}/images/{bug}/", new_status="fixed"),
    button(LEAD, "/queues/{queue}/images/{bug}/graph/"),
    button(LEAD, "/queues/{queue}/images/{bug}/label/", verdict="{class}"),
    # Versions
    *form(LEAD, "/projects/{project}/comparisons/new/", **COMPARED),
    page(LEAD, "/comparisons/{comparison}/"),
    *form(LEAD, "/comparisons/{comparison}/images/", entry="0", add_tags="dark"),
    button(LEAD, "/comparisons/{comparison}/open/"),
    *form(LEAD, "/queues/{queue}/versions/", model="{version}"),
    button(LEAD, "/queues/{queue}/switch/{sampled_queue}/"),
    # Compression
    page(ANNOTATOR, "/models/{version}/"),
    *form(ANNOTATOR, "/models/{model}/derive/", prune_percent=10),
    *form(ANNOTATOR, "/models/{version}/agreement/", pool="{pool}"),
    # Suites
    page(LEAD, "/projects/{project}/suites/"),
    *form(LEAD, "/projects/{project}/suites/new/", name="New", pool="{labelled_pool}"),
    *form(LEAD, "/suites/{suite}/", model="{version}"),
    page(LEAD, "/suite-runs/{suite_run}/"),
    # Research
    page(LEAD, "/projects/{project}/research/"),
    *form(LEAD, "/models/{model}/robustness/new/", pool="{labelled_pool}", **VERIFIED),
    button(LEAD, "/models/{version}/robustness/reverify/"),
    page(LEAD, "/robustness/{check}/"),
    button(LEAD, "/robustness/{stopped_check}/cancel/"),
    button(LEAD, "/robustness/{stopped_check}/continue/"),
    button(LEAD, "/robustness/{check}/send/"),
    *form(LEAD, "/robustness/{check}/delete/"),
]

ROUTES = CALLS + PAGES
# No role decides their answer, and each has tests of its own.
WITHOUT_ROLES = {
    "readyz",
    "metrics",
    *(f"oidc/{step}/" for step in ("start", "callback", "connect", "disconnect")),
}
# What an archived project still allows: managing who has access, stopping work, and ending it.
WHILE_ARCHIVED = {
    f"POST {API}/users/{{user}}/deactivate",
    f"POST {API}/users/{{user}}/reactivate",
    f"POST {API}/users/{{user}}/password-link",
    f"DELETE {API}/tokens/{{token}}",
    f"PUT {API}/projects/{{project}}/members/{{user}}",
    f"DELETE {API}/projects/{{project}}/members/{{user}}",
    f"POST {API}/projects/{{project}}/invitations",
    f"DELETE {API}/projects/{{project}}/invitations/{{invitation}}",
    f"POST {API}/jobs/{{waiting_job}}/cancel",
    f"POST {API}/robustness-checks/{{stopped_check}}/cancel",
    f"DELETE {API}/webhooks/{{webhook}}",
    f"POST {API}/projects/{{project}}/archive",
    f"POST {API}/projects/{{project}}/restore",
    f"POST {API}/projects/{{project}}/delete",
    "POST /accounts/{user}/",
    "POST /account/tokens/{token}/revoke/",
    "POST /projects/{project}/members/",
    "POST /projects/{project}/members/{user}/",
    "POST /projects/{project}/invitations/{invitation}/revoke/",
    "POST /jobs/{waiting_job}/cancel/",
    "POST /robustness/{stopped_check}/cancel/",
    "POST /webhooks/{webhook}/remove/",
    "POST /projects/{project}/archive/",
    "POST /projects/{project}/delete/",
}
