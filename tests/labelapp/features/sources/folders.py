"""Files for a pool in place, and the calls that the tests make on one."""

import os
from dataclasses import dataclass

from labelapp.core.pools.models import Entry
from tests.labelapp.helpers import Site
from tests.models import random_images
from tests.prioritization.images.files import encoded


def picture(seed):
    return random_images(1, seed=seed)[0]


def pictures(*seeds):
    return {f"{seed}.png": picture(seed) for seed in seeds}


def write(folder, files):
    """Arrays or bytes by name, as if long ago, so that no sync waits for them to settle."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else encoded(content))
        os.utime(path, (1e9, 1e9))


@dataclass
class InPlace:
    site: Site
    id: int

    @classmethod
    def at(cls, site, location, expect="done", **fields):
        route = f"/projects/{site.project}/sources"
        started = site.admin.post(route, location=str(location), **fields)
        return cls(site, site.admin.finish(started, expect)["id"])

    def get(self, route=""):
        return self.site.admin.get(f"/pools/{self.id}{route}")

    def sync(self, expect="done"):
        return self.site.admin.finish(self.site.admin.post(f"/pools/{self.id}/sync"), expect)

    @property
    def entries(self):
        return {
            each.file_name: each for each in Entry.objects.filter(pool=self.id).order_by("index")
        }

    @property
    def batches(self):
        return [each["images"] for each in self.get()["segments"]]

    @property
    def problems(self):
        return {each["path"]: each["state"] for each in self.get("/source/problems")["items"]}

    def show(self, name):
        return self.site.admin.http.get(self.entries[name].image.url)
