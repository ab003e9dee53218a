import re

import pytest

from tests.needs import ROOT


@pytest.mark.parametrize("path", ["/sign-in/", "/api/v1/docs", "/static/icon.svg", "/nowhere"])
def test_every_response_allows_only_the_apps_own_scripts(client, db, path):
    policy = client.get(path).headers["Content-Security-Policy"].split("; ")
    assert {"script-src 'self'", "object-src 'none'", "base-uri 'none'"} <= set(policy)


def test_no_template_has_a_script_that_the_policy_would_block():
    inline = re.compile(r"<script(?![^>]* src=)|<[^>]*\son[a-z]+=|javascript:")
    templates = list(ROOT.glob("templates/**/*.html")) + list(ROOT.glob("labelapp/**/*.html"))
    assert templates
    assert [each.name for each in templates if inline.search(each.read_text())] == []
