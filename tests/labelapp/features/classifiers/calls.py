import html
import re

from tests.labelapp.helpers import drain


def correct(caller, model, expect=200, **changes):
    response = caller.http.patch(f"/api/v1/models/{model}/spec", changes, "application/json")
    assert response.status_code == expect, response.content
    return response.json()


def page(caller, path):
    response = caller.browser.get(path)
    assert response.status_code == 200
    return html.unescape(response.content.decode())


def press(caller, path, button):
    """Sends the form of the page's button with this text, and runs the jobs."""
    forms = re.findall(r"<form.*?</form>", caller.browser.get(path).content.decode(), re.DOTALL)
    [form] = [each for each in forms if f">{button}</button>" in each]
    values = {k: html.unescape(x) for k, x in re.findall(r'name="(\w+)" value="(.*?)"', form)}
    assert caller.browser.post(re.search('action="(.*?)"', form)[1], values).status_code == 302
    drain()
