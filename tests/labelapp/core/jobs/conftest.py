import pytest

from labelapp.core.jobs import worker
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import start_job


@pytest.fixture
def start(site, monkeypatch):
    """Starts a job in the ranking lane, with a phase for each function given."""
    handlers = []
    monkeypatch.setitem(worker.HANDLERS, Task.RERANK, lambda work, number: handlers[number](work))

    def start(*functions, **options):
        steps = [
            Step(task=Task.RERANK, arguments={"number": len(handlers) + at}, phase=at, weight=1)
            for at in range(len(functions))
        ]
        handlers.extend(functions)
        return start_job(site.project, "A job", steps, **options)

    return start
