"""Whatever is too large, or cannot be stored, gets a short refusal on every route."""

import json
import tracemalloc
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from labelapp.api import api
from labelapp.core.projects.models import Project
from tests.labelapp.web.route_builders import API, File
from tests.labelapp.web.routes import ROUTES
from tests.labelapp.web.test_access import meant_for, pattern_of

MIB = 2**20
HUGE = 10**300
# What the pages read from their addresses
PAGE_NUMBERS = ("page", "classes", "folders", "pairs", "job", "group", "parent", "pool")


def with_each_field(route, value):
    for name, usual in route.body.items() if isinstance(route.body, dict) else ():
        if not isinstance(usual, File):
            odd = [value] if isinstance(usual, list) else value
            yield replace(route, body=route.body | {name: odd})


def with_query(route, query):
    path, _, usual = route.path.partition("?")
    return replace(route, path=f"{path}?{usual}&{query}")


def test_a_nul_is_refused_in_any_address_or_field(ours):
    faults = []
    for route in ROUTES:
        for odd in (with_query(route, "q=%00"), *with_each_field(route, "a\0")):
            if (status := ours.send(odd, meant_for(route, ours)).status) != 400:
                faults.append(f"{odd} {odd.body}: {status}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("text", ["a\0", "a\ud800"], ids=ascii)
def test_text_that_cannot_be_stored_is_refused_in_a_spec(site, desk, text):
    http, models = site.admin.http, f"{API}/projects/{site.project}/models"
    for spec in ({"output": text}, {"layers": [text]}, {"classes": [text, "dog"]}, {text: 1}):
        written = json.dumps(spec)
        replies = [
            http.patch(f"{API}/models/{desk.model}/spec", written, "application/json"),
            http.post(models, {"spec": written, "file": SimpleUploadedFile("m", site.model_file)}),
        ]
        assert [each.status_code for each in replies] == [400, 400], spec


@pytest.mark.parametrize("label", ["a\0", "a\ud800", "x" * 100_001], ids=["NUL", "half", "long"])
def test_a_label_that_cannot_be_a_class_does_not_refuse_its_batch(desk, label):
    first, second = (each["id"] for each in desk.claim(2))
    answers = [{"item": first, "label": label}, {"item": second, "label": "cat"}]
    refused, stored = desk.post("/labels/batch", answers=answers)["results"]
    assert "is not a class" in refused["error"]
    assert (stored["error"], desk.metrics()["labelled"]) == (None, 1)


def test_a_form_that_passes_a_limit_is_told_which(site):
    for typed, cause in (
        ({"classes": "x" * 5 * MIB}, "4,194,304 bytes"),
        ({"name": ["x"] * 1001}, "1,000 fields"),
    ):
        reply = site.admin.browser.post("/projects/new/", typed)
        assert (reply.status_code, cause in reply.text) == (400, True)
    reply = site.admin.http.get(f"{API}/projects", {"x": ["x"] * 1001})
    assert "1,000 fields" in reply.json()["detail"]


def test_a_huge_number_in_any_field_is_no_server_error(ours):
    """The test client raises the error behind a 500."""
    for route in ROUTES:
        odd_ones = list(with_each_field(route, HUGE))
        if route.method == "GET" and not route.path.startswith(API):
            odd_ones.append(with_query(route, "&".join(f"{x}={HUGE}" for x in PAGE_NUMBERS)))
        for odd in odd_ones:
            assert ours.send(odd, meant_for(route, ours)).status < 500, odd


def test_a_huge_number_in_a_query_is_no_server_error_and_as_an_offset_is_refused(ours):
    routes, paged = {pattern_of(x.path): x for x in ROUTES if x.method == "GET"}, set()
    for path, operations in api.get_openapi_schema(path_prefix=API)["paths"].items():
        for parameter in operations.get("get", {}).get("parameters", []):
            if parameter["in"] == "query":
                route = with_query(routes[pattern_of(path)], f"{parameter['name']}={HUGE}")
                status = ours.send(route, ours.site.admin).status
                assert status < 500, route
                if parameter["name"] in ("offset", "limit"):
                    assert status == 422, route
                    paged.add(path)
    assert {f"{API}/activity", f"{API}/projects/{{project_id}}/jobs"} <= paged


@pytest.mark.parametrize(
    ("classes", "status", "cause"),
    [
        (lambda: "[" + "0," * 999_999 + "0]", 400, "100,000 values"),
        (lambda: "[" + "[]," * 999_999 + "0]", 400, "100,000 values"),
        (lambda: "[" + "0," * 200_000 + "0]", 400, "100,000 values"),
        (lambda: "[" + "0," * 90_000 + "0]", 422, "classes.0: Input should be a valid string."),
        (lambda: json.dumps(dict.fromkeys(range(2001))), 400, "2,000 keys"),
        (lambda: "[" * 30 + "]" * 30, 400, "20 deep"),
        (lambda: json.dumps(["x" * 100_001]), 400, "100,000 characters"),
        (lambda: json.dumps(["x" * 4 * MIB]), 413, "4,194,304 bytes"),
    ],
)
def test_too_much_json_is_refused_briefly_and_in_little_memory(site, classes, status, cause):
    body = f'{{"name": "P", "classes": {classes()}}}'
    tracemalloc.start()
    try:
        reply = site.admin.http.post(f"{API}/projects", body, "application/json")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (reply.status_code, Project.objects.count()) == (status, 1)
    assert cause in reply.json()["detail"]
    assert len(reply.content) < 200
    assert peak < 30 * MIB


def test_a_refusal_names_a_few_causes_and_quotes_little(desk):
    detail = desk.post("/labels/batch", answers=[{}] * 200, expect=422)["detail"]
    assert detail.count("Field required") == 10
    assert detail.endswith("There are 190 more.")
    assert len(desk.answer(desk.claim()[0], "x" * 50_000, expect=400)["detail"]) == 2000


def test_a_session_is_refused_before_its_form_is_read(site, desk):
    browser = site.member("ann").browser
    browser.handler.enforce_csrf_checks = True
    browser.cookies["csrftoken"] = "x" * 32
    reply = browser.post(f"{API}/pools/{desk.pool}/labels", {"file": SimpleUploadedFile("a", b"x")})
    assert "lead role" in reply.json()["detail"]
    assert not reply.wsgi_request._read_started
