from django.http import HttpResponse
from django.shortcuts import render

from labelapp.core.projects.models import Project, Role
from labelapp.features.research.tools import tools_of
from labelapp.web.access import fetch
from labelapp.web.pages import project_context
from labelapp.web.requests import SignedInRequest


def research(request: SignedInRequest, pk: int) -> HttpResponse:
    project = fetch(request.user, Project, pk, Role.LEAD)
    context = project_context(request, project) | {"tools": tools_of(project)}
    return render(request, "research/research.html", context)
