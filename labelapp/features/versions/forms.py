from typing import Any

from labelapp.core.jobs.models import USABLE
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.web.forms import ByName, Form


def _model_field(project: Project, label: str, *, without: int = 0) -> ByName:
    models = project.model_versions.filter(job__state__in=USABLE).exclude(pk=without)
    return ByName(models.order_by("-id"), empty_label=None, label=label)


class ComparisonForm(Form):
    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        pools = project.pools.filter(segments__job__state__in=USABLE).distinct().order_by("-id")
        self.fields = {
            "old": _model_field(project, "Old version"),
            "new": _model_field(project, "New version"),
            "pool": ByName(pools, empty_label=None, label="Images"),
        }


class VersionForm(Form):
    def __init__(self, queue: Queue, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields = {"model": _model_field(queue.project, "Model", without=queue.model_id)}
