"""Which pages the side navigation lists, and for whom."""

from typing import NamedTuple

from labelapp.core.projects.models import Role

LEAD, ADMIN = Role.LEAD, Role.ADMIN


class Page(NamedTuple):
    text: str
    route: str
    icon: str
    role: Role = Role.ANNOTATOR
    covers: tuple[str, ...] = ()  # routes that have no link of their own, and count as this page


SITE = (
    Page("Accounts", "accounts", "users", covers=("person",)),
    Page("Jobs", "site-jobs", "activity"),
    Page("Audit log", "site-activity", "scroll-text"),
)
PROJECT = (
    Page("Overview", "project", "layout-dashboard"),
    Page("Classes", "classes", "shapes", covers=("class",)),
    Page("Suites", "suites", "list-checks", LEAD, ("new-suite", "suite", "suite-run")),
    Page(
        "Research",
        "research",
        "flask-conical",
        LEAD,
        ("replay", "error-map", "new-stress-pool", "new-robustness-check", "robustness-check"),
    ),
)
MANAGE = (
    Page("Members", "members", "users", ADMIN),
    Page("Jobs", "jobs", "activity", ADMIN),
    Page("Audit log", "activity", "scroll-text", ADMIN),
    Page("Webhooks", "webhooks", "webhook", ADMIN),
    Page("Project settings", "project-settings", "settings", ADMIN),
)

_OF_IMAGES = ("image", "queue-images-export")
_LABEL = Page("Label", "desk", "tag")
_TEAM = (Page("Review", "review", "scale", LEAD), Page("People", "people", "users", LEAD))
_LAST = (
    Page("Export", "queue-export", "download", LEAD, ("training-picks",)),
    Page("Settings", "queue-settings", "settings", LEAD),
)
# By the kind of row that a page is about. A row's breadcrumb leads to its first page.
SUBJECTS = {
    "queue": (
        Page("Dashboard", "dashboard", "gauge", LEAD, ("class-figures", "batches", "ranker")),
        _LABEL,
        Page("Images", "queue-images", "images", LEAD, ("gallery", *_OF_IMAGES)),
        Page("Themes", "themes", "shapes", LEAD, ("theme",)),
        Page("Slices", "slices", "table-2", LEAD),
        Page("Errors", "errors", "bug", LEAD, ("noted-images",)),
        Page("Suspect labels", "suspect-labels", "triangle-alert", LEAD),
        *_TEAM,
        Page("Versions", "queue-versions", "git-compare-arrows", LEAD, ("switch-queue",)),
        *_LAST,
    ),
    "comparison": (
        Page("Comparison", "comparison", "git-compare-arrows", LEAD),
        _LABEL,
        Page("Images", "queue-images", "images", LEAD, ("comparison-gallery", *_OF_IMAGES)),
        *_TEAM,
        *_LAST,
    ),
    "pool": (
        Page("Pool", "pool", "folder-open", covers=("source",)),
        Page("Images", "pool-images", "images", LEAD, ("pool-image", "pool-images-export")),
        Page("Metadata", "metadata", "table-2", LEAD),
        Page("Duplicates", "duplicates", "copy", LEAD),
        Page("Export", "pool-export", "download", LEAD),
    ),
    "modelversion": (Page("Model", "model", "box"),),
}
