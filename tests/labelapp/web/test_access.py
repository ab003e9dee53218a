"""Walks every route as every role. A new route fails the first test until routes.py lists it."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection
from django.urls import URLResolver, get_resolver, resolve

from labelapp.api import api
from labelapp.core.classifiers.models import Check
from labelapp.core.labeling.models import Item, Purpose, QueueSettings
from labelapp.core.projects.models import Category, Role
from labelapp.core.ranking import arrays
from labelapp.web.input_limits import SMALL_BODY_BYTES
from tests.labelapp.web.crossings import CROSSINGS
from tests.labelapp.web.route_builders import API, Who
from tests.labelapp.web.routes import ANSWERS, PAGES, ROUTES, WHILE_ARCHIVED, WITHOUT_ROLES

# They answer 404 to everyone.
UNKNOWN_ROUTES = {"api/v1/", "^api/"}


def patterns_of(resolver, prefix=""):
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from patterns_of(each, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


def pattern_of(path):
    return resolve(re.sub(r"\{\w+\}", "1", path.partition("?")[0])).route


def with_the_other_method(pages):
    """A page's view takes any method, so the one that is not listed must be guarded as well."""
    by_path = defaultdict(dict)
    for route in pages:
        by_path[route.path].setdefault(route.method, route)
    return [
        replace(route, method="POST" if route.method == "GET" else "GET", body={})
        for first in by_path.values()
        for route in first.values()
        if len(first) == 1
    ]


def meant_for(route, world):
    if route.who == Who.ANYONE:
        return None
    if route.who == Who.SITE_ADMIN:
        return world.site.admin
    special = {Who.SIGNED_IN: Role.ANNOTATOR, Who.OWNER: Role.ANNOTATOR, Who.ANY_ADMIN: Role.ADMIN}
    return world.members[special.get(route.who, route.who)]


def kept_out(route, ours, theirs):
    """Each signed-in caller who may not use it, with the statuses that refuse them."""
    if route.who <= Who.SIGNED_IN:
        return []
    if route.who == Who.ANY_ADMIN:
        return [(ours.members[Role.LEAD], {403}), (theirs.members[Role.ANNOTATOR], {403})]
    has_id = "{" in f"{route.path}{list(route.body.values()) if route.who != Who.OWNER else ''}"
    outsiders = [theirs.members[Role.ANNOTATOR], theirs.members[Role.ADMIN]]
    callers = [(each, {404 if has_id else 403}) for each in outsiders]
    if route.who == Who.OWNER:
        return [*callers, (ours.members[Role.ADMIN], {404}), (ours.site.admin, {404})]
    # Only an admin is told that someone else's account exists.
    is_personal = route.path.removeprefix(API).startswith(("/users", "/tokens", "/account"))
    statuses = {403, 404} if is_personal else {403}
    return callers + [(ours.members[role], statuses) for role in Role if role < route.who]


def fault_of(reply, is_refused, mark):
    if not is_refused:
        return f"was not refused as it should be: {reply.status}"
    if mark in reply.text:
        return "was shown a name from the project"
    return reply.writes and f"changed something: {reply.writes[0][:60]}"


def test_every_route_is_listed():
    listed = {(route.method, pattern_of(route.path)) for route in ROUTES}
    served = set(patterns_of(get_resolver())) - UNKNOWN_ROUTES
    assert {pattern for _, pattern in listed} | WITHOUT_ROLES == served
    paths = api.get_openapi_schema(path_prefix=API)["paths"]
    calls = {(method.upper(), pattern_of(path)) for path in paths for method in paths[path]}
    assert calls - listed == set()


def test_each_route_serves_its_role_and_the_audit_log_has_words_for_it(ours):
    faults = []
    for route in ROUTES:
        reply = ours.send(route, meant_for(route, ours))
        if reply.is_refusal:
            faults.append(f"{route}: {reply.status} {reply.text[-200:]}")
        if any(action.startswith(f"{route.method} /") for action in reply.logged):
            faults.append(f"{route} needs @logged_as or @not_logged")
    assert not faults, "\n".join(faults)


def test_each_route_serves_the_higher_roles_too(ours):
    """An item is only for the person to whom it was served."""
    faults = []
    for route in ROUTES:
        if Who.ANNOTATOR <= route.who <= Who.ADMIN and "item}" not in str(route.body):
            for role in (role for role in Role if role > route.who):
                reply = ours.send(route, ours.members[role])
                if reply.is_refusal and reply.status != 400:  # Their form may have more fields.
                    faults.append(f"{route}: {role.name} got {reply.status}")
    assert not faults, "\n".join(faults)


def test_only_the_listed_routes_change_an_archived_project(ours):
    ours.site.admin.post(f"/projects/{ours.site.project}/archive")
    in_project = [route for route in ROUTES if Who.ANNOTATOR <= route.who <= Who.ADMIN]
    changing = [route for route in in_project if route.method != "GET"]
    allowed = {
        str(route) for route in changing if ours.send(route, meant_for(route, ours)).status != 423
    }
    assert allowed == WHILE_ARCHIVED


def test_everyone_else_is_refused_and_sees_and_changes_nothing(ours, theirs):
    faults, unlisted = [], with_the_other_method(PAGES)
    for route in ROUTES + unlisted:
        if route.who > Who.ANYONE:
            reply = ours.send(route, None)
            if fault := fault_of(reply, reply.asks_to_sign_in, ours.mark):
                faults.append(f"{route}: someone signed out {fault}")
        for caller, statuses in kept_out(route, ours, theirs):
            reply = ours.send(route, caller)
            if caller in ours.members.values():  # The frame names what every member may open.
                reply = replace(reply, text=re.sub(f"{ours.mark} (project|pool)", "", reply.text))
            is_refused = reply.status in statuses or (reply.status == 405 and route in unlisted)
            if fault := fault_of(reply, is_refused, ours.mark):
                faults.append(f"{route}: {caller.user.username} {fault}")
        is_open = route.who in (Who.SIGNED_IN, Who.ANY_ADMIN)
        if is_open and ours.mark in ours.send(route, theirs.members[Role.ADMIN]).text:
            faults.append(f"{route} shows another project")
    assert not faults, "\n".join(faults)


def test_the_api_checks_the_role_before_it_reads_a_body(ours, theirs):
    """Unless the body is what names the project. Then only a small one is parsed."""
    paths = api.get_openapi_schema(path_prefix=API)["paths"]
    with_body = {
        (method.upper(), pattern_of(path))
        for path in paths
        for method, operation in paths[path].items()
        if "requestBody" in operation
    }
    # Some fields need a higher role than their route does, so each route's lowest counts.
    lowest = {(x.method, pattern_of(x.path)): x for x in sorted(ROUTES, key=lambda x: -x.who)}
    faults = []
    for route in (lowest[each] for each in sorted(with_body)):
        if isinstance(route.body, dict):
            route = replace(route, body=route.body | {"padding": "x" * SMALL_BODY_BYTES})
        is_told_by_body = "{" not in route.path and route.who != Who.SITE_ADMIN
        for caller, statuses in kept_out(route, ours, theirs):
            reply = ours.send(route, caller)
            if reply.status != 413 if is_told_by_body else reply.body_was_read:
                faults.append(f"{route} needs `auth=needs(...)`: {reply.status}")
            elif not is_told_by_body and reply.status not in statuses:
                faults.append(f"{route}: {caller.user.username} got {reply.status}")
    assert not faults, "\n".join(faults)


def test_another_projects_ids_and_huge_ones_are_refused(ours, theirs):
    theirs.finish_upload()
    faults, their_ids = [], {f"their_{name}": value for name, value in theirs.ids.items()}
    for route in CROSSINGS:
        reply = ours.send(route, meant_for(route, ours), **their_ids)
        reply = replace(reply, text=reply.text.replace(theirs.ids["user_name"], "as it was sent"))
        if fault := fault_of(reply, reply.is_refusal and reply.status < 500, theirs.mark):
            faults.append(f"{route} {route.body} {fault}")
    huge = dict.fromkeys(ours.ids, 10**30)
    for route in ROUTES:
        if "{" in route.path and ours.send(route, ours.site.admin, **huge).status != 404:
            faults.append(f"{route} is found with a huge id")
    assert not faults, "\n".join(faults)


def test_nothing_that_an_annotator_reads_before_answering_depends_on_prediction_or_purpose(
    ours, monkeypatch
):
    routes = [each for each in ROUTES if Who.SIGNED_IN <= each.who <= Who.ANNOTATOR]
    routes = [each for each in routes if each not in ANSWERS and each.path != "/account/"]
    routes.append(replace(ANSWERS[0], path=API + "/queues/{queue}/undo", body={"item": "{item}"}))
    annotator, item = ours.members[Role.ANNOTATOR], Item.objects.filter(pk=ours.ids["item"])

    def read(routes):
        rewind_ids()
        # CSRF tokens, and the ids of uploads and requests
        noise = r"[A-Za-z0-9]{64}|[0-9a-f-]{32,36}|'Expires', '.*'"
        return [re.sub(noise, "", ours.send(route, annotator).text) for route in routes]

    def changed_since(before, routes):
        pairs = zip(routes, before, read(routes), strict=True)
        return [str(route) for route, old, new in pairs if old != new]

    before, answered = read(routes), read(ANSWERS)
    predict_otherwise(ours, monkeypatch)
    item.update(reason="another reason")
    assert changed_since(before, routes) == []
    assert len(changed_since(answered, ANSWERS)) == len(ANSWERS)
    at_the_desk = [route for route in routes if "{queue}" in route.path]
    before = read(at_the_desk)
    for purpose in (Purpose.AUDIT, Purpose.SIGN_OFF, Purpose.SECOND, Purpose.GOLD):
        item.update(purpose=purpose)
        assert changed_since(before, at_the_desk) == [], purpose
    QueueSettings.objects.update(show_prediction=True)
    assert changed_since(before, at_the_desk) == [f"POST {API}/queues/{{queue}}/claim"]


def rewind_ids():
    """PostgreSQL does not take back the ids of rows that were rolled back."""
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
            cursor.execute(statement)


def predict_otherwise(world, monkeypatch):
    """Each stored prediction becomes the next class, in the queue and in the model's check."""
    ids = list(Category.objects.filter(project=world.site.project).values_list("pk", flat=True))
    following = dict(zip(ids, ids[1:] + ids[:1], strict=True))
    stored, shifted = arrays._predictions, np.vectorize(following.get)

    def altered(ranker):
        real = {name: column[:] for name, column in stored(ranker).items()}
        classes = {key: shifted(real[key]) for key in ("class_id", "likeliest")}
        return real | classes | {"confidence": real["confidence"] / 2}

    monkeypatch.setattr(arrays, "_predictions", altered)
    monkeypatch.setattr(arrays, "whole", lambda values: values)
    for check in Check.objects.all():
        for sample in check.samples:
            sample["predicted"] = {k: following.get(x) for k, x in sample["predicted"].items()}
        for preset in check.result["presets"]:
            preset["commonest"] = following.get(preset["commonest"])
        check.save()
