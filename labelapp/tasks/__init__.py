"""Everything that Celery runs: the steps of each lane, the timetable, and a worker's start.

Every worker imports all of this, so a step's task imports its work only when it is called. A lane
has a module of its own, which lets import-linter prove that it loads only its own libraries.
"""

from labelapp.tasks import inference, periodic, ranking, startup, verifying

__all__ = ["inference", "periodic", "ranking", "startup", "verifying"]
