"""A form that is sent again, by a reload or a double click, is carried out once.

`{% csrf_token %}` gives every form a random id. The first post with that id and that content runs
its view, and a repeat gets the same response. A post without an id, as from a script, always runs.
"""

import base64
import hashlib
import hmac
import json
import logging
import re
import secrets
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.contrib import messages
from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import format_html

from labelapp.base import request_state
from labelapp.core.accounts.models import SentForm
from labelapp.web.conflicts import SEEN
from labelapp.web.questions import FORM_ID

logger = logging.getLogger(__name__)

KEPT_FOR = timedelta(days=30)
PAGE_SHOWN_FOR = timedelta(minutes=10)  # A page that answers a post may hold a secret.
ABANDONED_AFTER = timedelta(minutes=10)  # Its process was killed.
WAIT_SECONDS = 20

_ID = re.compile("[0-9a-f]{32}")
_ID_FIELD = f'<input type="hidden" name="{FORM_ID}" value="{{}}">'
_REPEATED = "That was sent twice, and done only once."
_UNFINISHED = (
    "This form was sent already, and has not finished. Try again in a moment. If the server was "
    "restarted meanwhile, look whether it took effect, and open the form anew if it did not."
)


def new_id_field() -> str:
    return format_html(_ID_FIELD, secrets.token_hex(16))


class _Post:
    def __init__(self, request: HttpRequest) -> None:
        files = [
            (field, each.name, _digest_of_file(each))
            for field, uploads in request.FILES.lists()
            for each in uploads
        ]
        fields = sorted(each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken")
        content = json.dumps([request.user.pk, request.path, fields, files]).encode()
        # The form's id is never stored, so only whoever sent it can read the stored response.
        secret = hmac.digest(request.POST[FORM_ID].encode(), content, "sha256")
        self.cipher = Fernet(base64.urlsafe_b64encode(secret))
        self.digest = hashlib.sha256(secret).hexdigest()
        self.editor = request.user.pk if SEEN in request.POST else None
        self.row = SentForm.objects.filter(pk=self.digest)

    def claim(self) -> bool:
        """The primary key lets one of several simultaneous posts through."""
        now = timezone.now()
        abandoned = Q(pk=self.digest, response="", sent_at__lt=now - ABANDONED_AFTER)
        try:
            with transaction.atomic():
                SentForm.objects.filter(abandoned | Q(sent_at__lt=now - KEPT_FOR)).delete()
                SentForm.objects.create(digest=self.digest, editor=self.editor)
        except IntegrityError:
            return False
        return True

    def finish(self, response: HttpResponse) -> None:
        if response.status_code >= 400 or request_state.current().is_refused:
            self.row.delete()  # so that it can be sent again
            return
        parts = json.dumps([response.status_code, dict(response.headers), response.text])
        self.row.update(response=self.cipher.encrypt(parts.encode()).decode())
        if self.editor:  # Going back to an earlier value is no repeat.
            earlier = SentForm.objects.filter(editor=self.editor).exclude(pk=self.digest)
            earlier.exclude(response="").delete()

    def repeat(self, request: HttpRequest, first: SentForm) -> HttpResponse:
        status, headers, text = json.loads(self.cipher.decrypt(first.response))
        # The page's own forms may have been used since.
        text = re.sub(_ID_FIELD.format(_ID.pattern), lambda _: new_id_field(), text)
        response = HttpResponse(text, status=status, headers=headers)
        is_page = status == 200 and "html" in response["Content-Type"]
        if is_page and timezone.now() - first.sent_at < PAGE_SHOWN_FOR:
            return response
        messages.success(request, _REPEATED)
        return HttpResponseRedirect(request.get_full_path()) if is_page else response


class OnceMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._get_response(request)
        if post := getattr(request, "claimed_post", None):
            try:
                post.finish(response)
            except DatabaseError:
                # The change is stored, and an error would make its sender repeat it.
                logger.exception("Could not store the response to a form")
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        """It comes after the checks of the CSRF token and the sign-in."""
        if not _applies_to(request):
            return None
        post, deadline = _Post(request), time.monotonic() + WAIT_SECONDS
        while not post.claim():
            if first := post.row.exclude(response="").first():
                request_state.nothing_to_record()
                return post.repeat(request, first)
            if time.monotonic() > deadline:
                return _unfinished(request)
            time.sleep(0.1)
        request.claimed_post = post  # type: ignore[attr-defined]
        return None


def _applies_to(request: HttpRequest) -> bool:
    if request.method != "POST" or request.path.startswith("/api/"):
        return False
    # Signing in twice does no harm, and the second response must bring a session too.
    is_sign_in = request.resolver_match and request.resolver_match.url_name == "sign-in"
    return not is_sign_in and bool(_ID.fullmatch(request.POST.get(FORM_ID, "")))


def _digest_of_file(file: Any) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


def _unfinished(request: HttpRequest) -> HttpResponse:
    if request.headers.get("Accept") == "application/json":
        return JsonResponse({"detail": _UNFINISHED}, status=409)
    return render(request, "questions/unfinished.html", {"cause": _UNFINISHED}, status=409)
