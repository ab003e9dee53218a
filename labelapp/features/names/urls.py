from django.urls import path

from labelapp.core.cases.models import Theme
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Project
from labelapp.core.ranking.models import Queue
from labelapp.features.names.views import rename_in_place

_KINDS = {"project": Project, "model": ModelVersion, "pool": Pool, "queue": Queue, "theme": Theme}

urlpatterns = [
    path(f"{noun}s/<id:pk>/rename/", rename_in_place, {"kind": kind}, name=f"rename-{noun}")
    for noun, kind in _KINDS.items()
]
