from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from labelapp.core.projects.models import Project, Role
from labelapp.features.webhooks import services
from labelapp.features.webhooks.models import EventType, Webhook
from labelapp.web.access import fetch
from labelapp.web.forms import Form, posted
from labelapp.web.pages import project_context, refusal_shown
from labelapp.web.questions import confirm
from labelapp.web.requests import SignedInRequest
from prioritization.errors import InputError

DELIVERIES_SHOWN = 10


class WebhookForm(Form):
    url = forms.CharField(label="Address", widget=forms.URLInput)
    events = forms.MultipleChoiceField(
        label="Send a message when",
        choices=EventType.choices,
        initial=EventType.values,
        widget=forms.CheckboxSelectMultiple,
    )


@never_cache
def webhook_list(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.ADMIN)
    form, secret = WebhookForm(**posted(request)), None
    if form.is_valid():
        try:
            secret = services.add_webhook(request.user, project, **form.cleaned_data).secret
            form = WebhookForm()
        except InputError as error:
            form.add_error(None, str(error))
    context = project_context(request, project) | {
        "form": form,
        "secret": secret,
        "hosts": settings.WEBHOOK_HOSTS,
        "webhooks": [
            (webhook, services.recent_deliveries(webhook, DELIVERIES_SHOWN))
            for webhook in project.webhooks.order_by("id")
        ],
    }
    return render(request, "webhooks/list.html", context, status=400 if form.errors else 200)


@require_POST
def send_test(request: SignedInRequest, pk: int) -> HttpResponse:
    webhook = fetch(request.user, Webhook, pk, Role.ADMIN)
    with refusal_shown(request):
        services.send_test(request.user, webhook)
        messages.success(request, "A test is on its way. Reload in a moment to see how it went.")
    return redirect("webhooks", webhook.project_id)


@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    webhook = fetch(request.user, Webhook, pk, Role.ADMIN, if_archived=True)
    back = reverse("webhooks", args=[webhook.project_id])
    effect = f"Nothing more is sent to {webhook.url}. Its secret and its deliveries are deleted."
    confirm(request, "Remove this webhook?", effect, button="Remove", back=back)
    services.remove_webhook(request.user, webhook)
    return redirect(back)
