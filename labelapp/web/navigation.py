"""The side navigation and the breadcrumbs. They follow from the row that a page fetched first."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django import template
from django.db.models import Model
from django.urls import reverse

from labelapp.base import request_state
from labelapp.core.accounts.models import User
from labelapp.core.projects.access import project_of, role_of, visible_projects
from labelapp.core.projects.models import Role
from labelapp.web.menus import MANAGE, PROJECT, SITE, SUBJECTS, Page

register = template.Library()

_PROJECTS_LISTED = 8


class Link(NamedTuple):
    text: str
    href: str
    icon: str = ""
    is_current: bool = False


@dataclass
class Group:
    title: str
    links: list[Link]
    is_folded: bool = False  # unless it has the current page

    @property
    def has_current(self) -> bool:
        return any(link.is_current for link in self.links)


@dataclass
class Frame:
    groups: list[Group] = field(default_factory=list)
    crumbs: list[Link] = field(default_factory=list)
    here: str = ""  # the last breadcrumb, if the page has a link of its own


@register.simple_tag(takes_context=True)
def page_frame(context: template.Context) -> Frame | None:
    """None for a visitor, and for an error page that is drawn without its request."""
    request = context.get("request")
    if request is None or not request.user.is_authenticated:
        return None
    route = request.resolver_match.url_name if request.resolver_match else ""
    home = Link("Home", reverse("projects"), "house", route == "projects")
    frame = Frame([Group("", [home])], [] if home.is_current else [home])
    if rows := request_state.current().rows:
        _add_project(frame, request.user, rows[0], route)
    else:
        _add_site(frame, request.user, route)
    current = [link for group in frame.groups for link in group.links if link.is_current]
    for link in current[-1:]:
        if link.href == request.path:
            frame.here = link.text
        else:
            frame.crumbs.append(link)
    frame.groups = [group for group in frame.groups if group.links]
    return frame


def _add_site(frame: Frame, user: User, route: str) -> None:
    projects = visible_projects(user)[:_PROJECTS_LISTED]
    links = [
        Link(each.name, reverse("project", args=[each.pk]), "folder-open") for each in projects
    ]
    frame.groups.append(Group("Projects", links))
    if user.is_superuser:
        frame.groups.append(Group("Site", _links(SITE, None, Role.ADMIN, route)))


def _add_project(frame: Frame, user: User, row: Any, route: str) -> None:
    project = project_of(row)
    role = role_of(user, project.pk) or 0
    frame.crumbs.append(Link(project.name, reverse("project", args=[project.pk])))
    frame.groups.append(Group(project.name, _links(PROJECT, project, role, route)))
    if subject := SUBJECTS.get("comparison" if _is_comparison(row) else row._meta.model_name):
        links = _links(subject, row, role, route)
        frame.groups.append(Group(row.title, links))
        frame.crumbs += [Link(row.title, link.href) for link in links[:1]]
    frame.groups.append(Group("Manage", _links(MANAGE, project, role, route), is_folded=True))


def _is_comparison(row: Model) -> bool:
    return getattr(row, "is_comparison", False)


def _links(pages: tuple[Page, ...], row: Model | None, role: int, route: str) -> list[Link]:
    ids = [row.pk] if row else []
    return [
        Link(x.text, reverse(x.route, args=ids), x.icon, route in (x.route, *x.covers))
        for x in pages
        if role >= x.role
    ]
