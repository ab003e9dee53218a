"""Schemathesis makes up calls from the OpenAPI schema, and none may end in a server error.

Made-up ids would all get 404, so each call goes to a row of the world, and is rolled back.
`API_EXAMPLES=N` searches further.
"""

import json
import os
import socket
from urllib.parse import urlsplit

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from labelapp.api import api
from tests.labelapp.web.route_builders import API, File
from tests.labelapp.web.routes import ROUTES
from tests.labelapp.web.test_access import pattern_of
from tests.labelapp.web.world import undone

EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))  # valid ones, and as many invalid, for each call


def made_up_cases(operation):
    cases = []
    has_input = len(operation.query) or len(operation.body)
    for mode in schemathesis.GenerationMode if has_input else ():

        @given(operation.as_strategy(generation_mode=mode))
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
        def collect(case):
            cases.append(case)

        collect()
    return cases


def bodies_to_send(case, route, world):
    """The made-up one, and then each of its fields alone in a body that is otherwise accepted."""
    made_up = case.as_transport_kwargs(base_url="http://testserver")
    parts = {key: made_up[key] for key in ("params", "json", "data", "files") if key in made_up}
    yield parts
    if not isinstance(case.body, dict) or not isinstance(route.body, dict):
        return
    for name, value in case.body.items():
        usual = world.filled(route.body, world.ids)
        if case.media_type == "application/json":
            yield {"json": usual | {name: value}}
        elif name != "file" and isinstance(value, str | int | float):
            files = {key: usual.pop(key) for key, x in route.body.items() if isinstance(x, File)}
            yield {"data": usual | {name: value}, "files": files}


def status_of(world, route, parts):
    path = route.path.format(**world.ids).partition("?")[0]
    if "json" in parts:  # requests would refuse to write NaN
        parts = parts | {"json": None, "data": json.dumps(parts["json"])}
    sent = requests.Request(route.method, f"http://testserver{path}", **parts).prepare()
    kind = sent.headers.get("Content-Type", "application/json")
    http, query = world.site.admin.http, urlsplit(sent.url).query
    return undone(
        lambda: http.generic(route.method, f"{path}?{query}", sent.body or "", kind)
    ).status


def test_no_made_up_call_ends_in_a_server_error(ours, monkeypatch):
    contacted = []  # A made-up webhook or Hub name must stay a row.
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *arguments, **_: contacted.append(arguments))
    ours.site.admin.http.raise_request_exception = False
    routes = {(each.method, pattern_of(each.path)): each for each in reversed(ROUTES)}
    document = json.loads(json.dumps(api.get_openapi_schema(path_prefix=API)))
    faults, statuses = [], []
    for result in schemathesis.openapi.from_dict(document).get_all_operations():
        operation = result.ok()
        route = routes[operation.method.upper(), pattern_of(operation.path)]
        for case in made_up_cases(operation):
            for parts in bodies_to_send(case, route, ours):
                statuses.append(status_of(ours, route, parts))
                if statuses[-1] >= 500:
                    faults.append(f"{route} {ascii(parts)[:300]}")
    assert not faults, "\n".join(faults)
    assert not contacted
    assert sum(status < 300 for status in statuses) > len(statuses) / 4
