"""Prometheus metrics, read from the ledger and the database so that every API process gives the same."""

import collections
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import prometheus_client
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from classmark.server.ledger import activity, presence, stream
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.training import trainings
from classmark_api.health import WITHOUT

CONTENT_TYPE = prometheus_client.CONTENT_TYPE_PLAIN_0_0_4
LATENCY_STEPS = range(11)  # the histogram's bounds are 4 ** step milliseconds: 1 ms to 17 minutes


class _Snapshot(NamedTuple):
    """A collector that hands prometheus_client metrics which have already been read."""

    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def exposition(services: Services, only: str | None) -> bytes:
    """Return the metrics in Prometheus's text format, for all projects or `only` the named one."""

    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"classmark_{name}", meaning, labels=labels)

    results = CounterMetricFamily("classmark_results", "Results published.", labels=["project", "status"])
    latency = HistogramMetricFamily(
        "classmark_job_seconds", "From acceptance to the last result.", labels=["project"]
    )
    trained = CounterMetricFamily(
        "classmark_trainings", "Trainings that have ended.", labels=["project", "status"]
    )
    waiting = gauge("backlog_documents", "Documents without a result yet.", "project")
    age = gauge("backlog_age_seconds", "Age of the oldest unfinished job.", "project")
    memory = gauge("project_bytes", "Bytes of Redis that the project holds.", "project")
    lag = gauge("consumer_lag", "Results that a group has not acknowledged.", "project", "group")
    model = gauge("serving_model", "The serving version; 0 for none.", "project")
    alive = gauge("roles_alive", "Running instances of a role.", "role")

    with services.database.connect() as db:
        watched = {project.id: project for project in projects.list_all(db) if only in (None, project.name)}
        for project_id, status, count in trainings.count_outcomes(db):
            if project_id in watched:
                trained.add_metric([watched[project_id].name, status], count)
    for project in watched.values():
        totals, backlog = (
            activity.totals(services.ledger, project.id),
            activity.backlog(services.ledger, project.id),
        )
        for status in activity.STATUSES:
            results.add_metric([project.name, status], totals[status])
        latency.add_metric([project.name], _buckets(totals), totals["latency_ms"] / 1000)
        waiting.add_metric([project.name], backlog.documents)
        age.add_metric([project.name], backlog.oldest_seconds)
        memory.add_metric([project.name], backlog.bytes)
        model.add_metric([project.name], project.serving or 0)
        for group in stream.groups(services.ledger, project.name):
            lag.add_metric([project.name, group.name], group.lag)
    roles = presence.alive(services.ledger)
    for role in WITHOUT:
        alive.add_metric([role], roles[role])
    return prometheus_client.generate_latest(
        _Snapshot([results, latency, trained, waiting, age, memory, lag, model, alive])
    )


def _buckets(totals: collections.Counter[str]) -> list[tuple[str, float]]:
    """Return the cumulative buckets of the job latency histogram."""
    bounds = [str(activity.LATENCY_BASE**step / 1000) for step in LATENCY_STEPS]
    within = itertools.accumulate(totals[f"latency:{step}"] for step in LATENCY_STEPS)
    jobs = sum(count for name, count in totals.items() if name.startswith("latency:"))
    return [*zip(bounds, within, strict=True), ("+Inf", jobs)]
