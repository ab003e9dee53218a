"""Reads the dashboard and the report as a lead would."""

import re


def dashboard(desk):
    return _text(desk.caller.browser.get(f"/queues/{desk.id}/dashboard/"))


def report(desk):
    return _text(desk.caller.http.get(f"/api/v1/queues/{desk.id}/report.html"))


def shown(html, element_id):
    match = re.search(rf'id="{element_id}">([^<]*)<', html)
    return match and match[1]


def _text(response):
    assert response.status_code == 200, response.content
    return response.content.decode()
