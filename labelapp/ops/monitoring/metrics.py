"""Prometheus metrics. Their labels come from the code, never from a user or a row's name."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping
from functools import partial

import psutil
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from labelapp.core.jobs import clock, presence
from labelapp.core.jobs.models import Job, Lane, Step
from labelapp.core.labeling.models import Answer, Lease
from labelapp.ops.monitoring import readiness
from labelapp.web import observing


class _Install(Collector):
    """Read from the database, so it covers the workers on every machine."""

    def collect(self) -> Iterator[Metric]:
        parts = readiness.parts()
        yield _gauge("ready", "1 if the part works.", "part", parts)
        if parts["database"]:
            workers = dict.fromkeys(Lane.values, 0) | presence.live_workers()
            yield _gauge("workers", "Live workers.", "lane", workers)
            yield from _jobs()
            yield from _labelling()


def _jobs() -> Iterator[Metric]:
    jobs = dict(Job.objects.values_list("state").annotate(Count("id")))
    yield _gauge("jobs", "Stored jobs.", "state", dict.fromkeys(Job.State.values, 0) | jobs)
    steps: dict[str, float] = dict.fromkeys(Lane.values, 0)
    waits, now = steps.copy(), clock.now()
    waiting = (
        Step.objects.available().values_list("lane").annotate(Count("id"), Min("available_at"))
    )
    for lane, count, since in waiting:
        steps[lane], waits[lane] = count, (now - since).total_seconds()
    yield _gauge("waiting_steps", "Steps that a worker could take now.", "lane", steps)
    yield _gauge("longest_wait_seconds", "How long the oldest of them has waited.", "lane", waits)


def _labelling() -> Iterator[Metric]:
    leases = Lease.objects.filter(expires_at__gt=timezone.now())
    yield GaugeMetricFamily("labelapp_leases", "Images held by annotators.", leases.count())
    yield GaugeMetricFamily("labelapp_answers", "Stored answers.", Answer.objects.count())


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"labelapp_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _WebProcesses(Collector):
    """The usual `process_` metrics by `pid`, since any of the processes may get the scrape."""

    def collect(self) -> Iterator[Metric]:
        parent = multiprocessing.parent_process()
        families: dict[str, Metric] = {}
        for process in psutil.Process(parent.pid).children() if parent else [psutil.Process()]:
            pid = str(process.pid)
            for found in ProcessCollector(pid=partial(str, pid), registry=None).collect():
                empty = Metric(found.name, found.documentation, found.type)
                for sample in found.samples:
                    family = families.setdefault(found.name, empty)
                    family.add_sample(sample.name, {"pid": pid}, sample.value)
        yield from families.values()


registry = CollectorRegistry()
registry.register(_Install())
registry.register(_WebProcesses())
if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # where `serve` has its web processes count
    MultiProcessCollector(registry)
else:
    registry.register(observing.registry)
