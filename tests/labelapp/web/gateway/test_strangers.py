"""The real web server and app: a large body is waited for only if its sender is signed in."""

import pytest

from labelapp.web.gateway import bodies
from tests.labelapp.web.gateway.running import web_server

MIB = 2**20
PATH = "/api/v1/projects/0/pools"


@pytest.fixture
def connect(site):
    with web_server() as connect:
        yield connect


@pytest.mark.parametrize(
    "header",
    [("Accept", "*/*"), ("Authorization", "Bearer wrong"), ("Cookie", f"sessionid={'x' * 32}")],
)
def test_a_stranger_is_refused_before_sending_the_body(connect, header):
    (link := connect()).putrequest("POST", PATH)
    link.putheader(*header)
    link.putheader("Content-Length", 300 * MIB)
    link.endheaders()
    assert link.getresponse().status == 401


@pytest.mark.parametrize("headers", [{}, {"Content-Length": 300 * MIB}], ids=["chunked", "length"])
def test_a_stranger_who_sends_on_is_cut_off(connect, headers):
    pieces = iter([bytes(MIB)] * 300)
    with pytest.raises(ConnectionError):
        connect().request("POST", PATH, pieces, headers)
    assert len(list(pieces)) > 250


def test_a_token_or_a_session_gets_through_and_an_ended_one_hears_why_not(site, connect):
    token = {"Authorization": site.admin.http.defaults["HTTP_AUTHORIZATION"]}
    session = {"Cookie": f"sessionid={site.admin.browser.cookies['sessionid'].value}"}

    def status(headers):
        (link := connect()).request("POST", PATH, bytes(bodies._MOST_DISCARDED_BYTES), headers)
        return link.getresponse().status

    assert (status(token), status(session)) == (404, 404)
    site.admin.user.is_active = False
    site.admin.user.save()
    assert (status(token), status(session)) == (401, 401)
