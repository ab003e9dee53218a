"""The forms of a page, filled in and sent as a browser would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from django.test import Client


@dataclass
class OpenForm:
    browser: Client
    action: str
    values: dict[str, list[str]] = field(default_factory=dict)
    text: str = ""

    def send(self, **typed):
        return self.browser.post(self.action, self.values | typed)


class _Parser(HTMLParser):
    def __init__(self, browser, path):
        super().__init__()
        self.browser, self.path, self.forms = browser, path, []
        self.form = self.name = self.tag = None

    def handle_starttag(self, tag, attributes):
        given, self.tag = dict(attributes), tag
        if tag == "form" and given.get("method") == "post":
            self.form = OpenForm(self.browser, given.get("action") or self.path)
            self.forms.append(self.form)
        elif self.form and tag in ("select", "textarea"):
            self.name = given["name"]
        elif self.form and tag == "option":
            if "selected" in given or self.name not in self.form.values:
                self.form.values[self.name] = [given["value"]]
        elif self.form and tag == "input" and "name" in given and given.get("type") != "file":
            is_box = given.get("type") in ("checkbox", "radio")
            if not is_box or "checked" in given:
                value = given.get("value", "on" if is_box else "")
                self.form.values.setdefault(given["name"], []).append(value)

    def handle_data(self, data):
        if self.form:
            self.form.text += data
            if self.tag == "textarea":
                self.form.values[self.name] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self.tag = None
        if tag == "form":
            self.form = None


def forms_in(response):
    parser = _Parser(response.client, response.wsgi_request.get_full_path())
    parser.feed(response.text.replace("\r\n", "\n"))
    return parser.forms


def form_in(response, text):
    """The first that shows this text."""
    return next(each for each in forms_in(response) if text in each.text)


def open_form(caller, path, text):
    return form_in(caller.browser.get(path), text)
