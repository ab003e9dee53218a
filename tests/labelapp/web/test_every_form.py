"""Fails when a new form escapes the rules that all forms keep."""

import re
from dataclasses import replace

from django.conf import settings
from django.forms import BaseForm

from tests.labelapp.web.open_forms import forms_in
from tests.labelapp.web.route_builders import ADMIN, LEAD, button
from tests.labelapp.web.routes import PAGES
from tests.labelapp.web.test_access import meant_for

_LOSES_SOMETHING = re.compile("remove|revoke|discard|decline|deactivate|sign-off/cancel")
# A comparison with a number gives a fixed default, and no stored value.
_SHOWS_A_CHOICE = re.compile(r"(?<!== \d )%} ?(selected|checked)")


def test_each_form_has_the_tag_that_gives_it_an_id_and_a_filled_one_says_what_it_showed():
    faults = []
    for path in (settings.ASSET_DIR / "templates").rglob("*.html"):
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL):
            if "{% csrf_token %}" not in form:
                faults.append(f"{path.name} has a form without the tag csrf_token")
            is_filled = _SHOWS_A_CHOICE.search(form) and "questions" not in path.parts
            if is_filled and "{% seen " not in form:
                faults.append(f"{path.name} has a form without the tag seen")
    assert faults == []


def test_each_page_that_shows_stored_values_in_a_form_checks_for_conflicts(ours):
    faults, edited = [], []
    for route in PAGES:
        if route.method == "GET" and (caller := meant_for(route, ours)):
            response = caller.browser.get(route.path.format(**ours.ids))
            forms = forms_in(response)
            faults += [f"{route} has no form_id" for each in forms if "form_id" not in each.values]
            form = response.context and response.context.get("form")
            is_posted = any(each.action == response.wsgi_request.path for each in forms)
            if is_posted and isinstance(form, BaseForm) and any(form.initial.values()):
                edited.append(route)
                if not any("seen_values" in each.values for each in forms):
                    faults.append(f"{route} needs edit_page")
    assert faults == []
    assert len(edited) >= 4


def test_each_button_that_loses_something_asks_first(ours):
    posts = [each for each in PAGES if each.method == "POST"]
    asking = [each for each in posts if _LOSES_SOMETHING.search(f"{each.path} {each.body}")]
    asking += [
        button(ADMIN, "/projects/{project}/members/{user}/", remove=""),
        button(LEAD, "/offers/{offer}/", decline=""),
    ]
    assert len(asking) >= 7
    for route in asking:
        caller, body = meant_for(route, ours), route.body | {"form_id": "from a page"}
        asked = ours.send(replace(route, body=body), caller)
        assert (asked.status, asked.writes, asked.logged) == (200, [], []), route
        assert ours.send(replace(route, body=body | {"confirmed": "yes"}), caller).logged, route
