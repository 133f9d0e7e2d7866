"""Drift detection: whether a project's recent answers and corrections still look like its earlier ones."""

import collections
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from classmark import schemes
from classmark.messages.base import utc_datetime
from classmark.messages.operations import Period
from classmark.server.ledger import activity
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.documents import listing, rename_log
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import clusters

Counts = collections.Counter[str]

MIN_ANSWERS = 200
MIN_CORRECTIONS = 30
RECENT_HOURS = 24
STANDARD_ERRORS = 4  # many shares are watched all the time, so chance alone must rarely pass this


def hourly_counts(services: Services, project_id: str, count: int) -> dict[int, Counts]:
    """The counts of answers and of corrections for each of the last `count` hours, by the hour's start.

    Answers count under their categories' present labels, and merged clusters under the lowest of their ids.
    """
    hours = activity.hourly_counts(services.ledger, project_id, count)
    with services.database.connect() as db:
        for when, confirms in listing.corrections(db, project_id, min(hours)):
            hours.get(int(when // 3600 * 3600), Counts()).update(corrected=1, confirmed=int(confirms))
        project = projects.by_id(db, project_id)
        if project.capabilities.has_clusters:
            merged = _merged_clusters(_cluster_names(db, project))
            return {start: _renamed(counts, merged) for start, counts in hours.items()}
        renames = rename_log.RenameLog(db, project_id)
    return {start: _renamed(counts, renames.since_time(start)) for start, counts in hours.items()}


def by_cluster_name(services: Services, project: ProjectRecord, hours: list[Counts]) -> list[Counts]:
    """Count a clusters project's answers under names instead of ids, for warnings that people read."""
    with services.database.connect() as db:
        names = _cluster_names(db, project)
    return [_relabelled(hour, lambda id_: [names.get(int(id_), f"Cluster {id_}")]) for hour in hours]


def periods(hours: dict[int, Counts], hours_each: int, level: int | None = None) -> list[Period]:
    """Sum hourly counts into periods of `hours_each` hours.

    With `level`, each label is counted under its ancestor at that level, where 1 is the top.
    """
    starts, counts = list(hours), list(hours.values())
    if level:
        counts = [_relabelled(hour, lambda label: [schemes.at_level(label, level)]) for hour in counts]
    return [_period(starts[i], _total(counts[i : i + hours_each])) for i in range(0, len(starts), hours_each)]


def with_top_labels(periods: list[Period], top: int) -> list[Period]:
    """Keep in each period's `mix` only the `top` commonest labels overall, and sum the rest as `others`."""
    leading = [label for label, _ in _total(period.mix for period in periods).most_common(top)]

    def shortened(period: Period) -> Period:
        mix = {label: period.mix[label] for label in leading if label in period.mix}
        return msgspec.structs.replace(period, mix=mix, others=sum(period.mix.values()) - sum(mix.values()))

    return list(map(shortened, periods))


def warnings(hours: list[Counts], settled: int = 0) -> dict[str, str]:
    """Compare recent hours with earlier ones, and return a message for each measure that has drifted.

    The keys are "unsure", "new_words", "mix" (the label distribution) and "accuracy". `settled` is how many
    of the hours began before a person last changed the model. A warning is kept only if it also holds when
    none of those hours count as recent.
    """

    def found(first_recent: int) -> dict[str, str]:
        return dict(_answer_warnings(hours, first_recent)) | dict(_accuracy_warnings(hours, first_recent))

    overall = found(1)
    if not overall or settled <= 1:
        return overall
    return {name: warning for name, warning in found(settled).items() if name in overall}


class Comparison(NamedTuple):
    """The counts of an earlier and a recent span of hours, with the number of answers in each."""

    earlier: Counts
    recent: Counts
    sizes: tuple[int, int]

    def shares(self, name: str) -> tuple[float, float]:
        return self.earlier[name] / self.sizes[0], self.recent[name] / self.sizes[1]

    def rise(self, name: str) -> float:
        """Return the recent share of a count minus its earlier share, or 0 if that is not significant."""
        before, now = self.shares(name)
        pooled = (self.earlier[name] + self.recent[name]) / sum(self.sizes)
        error = math.sqrt(pooled * (1 - pooled) * (1 / self.sizes[0] + 1 / self.sizes[1]))
        return now - before if abs(now - before) >= STANDARD_ERRORS * error else 0


def _answer_warnings(hours: list[Counts], first_recent: int) -> Iterator[tuple[str, str]]:
    change = _compare(hours, [hour["ok"] + hour["unsure"] for hour in hours], MIN_ANSWERS, first_recent)
    if change is None:
        return
    if change.rise("unsure") >= 0.05:
        before, now = change.shares("unsure")
        yield "unsure", f"{now:.0%} of recent answers are unsure, up from {before:.0%}. Review some of them."
    before, now = (share / 1000 for share in change.shares(activity.NEW_WORDS))
    if now - before >= 0.05:
        yield (
            "new_words",
            f"{now:.0%} of the words in recent documents are new to the model, up from {before:.0%}.",
        )
    # A document may have several labels, so label shares are relative to the labels given, not to the
    # documents.
    sizes = max(_labels_given(change.earlier), 1), max(_labels_given(change.recent), 1)
    change = Comparison(_with_parents(change.earlier), _with_parents(change.recent), sizes)
    labels = sorted(name for name in change.earlier | change.recent if name.startswith(activity.LABEL))
    labels.sort(key=lambda name: -name.count(schemes.SEPARATOR))  # a child wins a tie with its parent
    moved = max(labels, key=lambda name: abs(change.rise(name)), default=None)
    if moved and abs(change.rise(moved)) >= 0.15:
        (before, now), label = change.shares(moved), moved.removeprefix(activity.LABEL)
        yield "mix", f"The mix has changed: {label!r} is {now:.0%} of recent answers, and was {before:.0%}."


def _accuracy_warnings(hours: list[Counts], first_recent: int) -> Iterator[tuple[str, str]]:
    change = _compare(hours, [hour["corrected"] for hour in hours], MIN_CORRECTIONS, first_recent)
    if change and change.rise("confirmed") <= -0.1:
        before, now = change.shares("confirmed")
        yield "accuracy", f"People agreed with {now:.0%} of recently checked answers, down from {before:.0%}."


def _compare(hours: list[Counts], sizes: list[int], enough: int, first_recent: int) -> Comparison | None:
    """Split the hours into an earlier and a recent span, or return None if there is too little data.

    `sizes` has each hour's sample size, and each span needs a total of `enough`. The recent span starts at
    index `first_recent` or later. If possible it covers at least a day, which evens out the daily cycle.
    """
    cuts = [
        cut for cut in range(first_recent, len(hours)) if min(sum(sizes[:cut]), sum(sizes[cut:])) >= enough
    ]
    if not cuts or not any(sizes[-RECENT_HOURS:]):  # after a silent day, nothing is recent
        return None
    cut = max((cut for cut in cuts if cut <= len(hours) - RECENT_HOURS), default=cuts[-1])
    return Comparison(_total(hours[:cut]), _total(hours[cut:]), (sum(sizes[:cut]), sum(sizes[cut:])))


def _cluster_names(db: Connection, project: ProjectRecord) -> dict[int, str]:
    """The names of the serving clusters by ascending id, then those that people gave to former ones."""
    serving = clusters.listing(db, project).clusters if project.serving is not None else []
    names = dict(sorted((cluster.id, cluster.name) for cluster in serving))
    return names | dict(sorted(project.cluster_names.items()))


def _merged_clusters(names: Mapping[int, str]) -> dict[str, str]:
    """Map each cluster's id to the first id with the same name."""
    first: dict[str, int] = {}
    return {str(id_): str(first.setdefault(schemes.fold(name), id_)) for id_, name in names.items()}


def _renamed(counts: Counts, renames: Mapping[str, str]) -> Counts:
    """Count an hour's answers under the labels that their categories have now."""
    return _relabelled(counts, lambda label: [renames.get(schemes.fold(label), label)]) if renames else counts


def _labels_given(counts: Counts) -> int:
    return sum(count for name, count in counts.items() if name.startswith(activity.LABEL))


def _with_parents(counts: Counts) -> Counts:
    """Count each label under its ancestors too, so that small shifts in many children add up."""
    return _relabelled(counts, lambda label: schemes.with_ancestors([label]))


def _relabelled(counts: Counts, labels_for: Callable[[str], Iterable[str]]) -> Counts:
    """Move each label's count to the labels that `labels_for` gives, and keep all other counts."""
    result = Counts({name: count for name, count in counts.items() if not name.startswith(activity.LABEL)})
    for name, count in counts.items():
        if name.startswith(activity.LABEL):
            for label in labels_for(name.removeprefix(activity.LABEL)):
                result[activity.LABEL + label] += count
    return result


def _total(hours: Iterable[Mapping[str, int]]) -> Counts:
    total = Counts()
    for hour in hours:
        total.update(hour)
    return total


def _period(start: int, counts: Counts) -> Period:
    mix = {
        name.removeprefix(activity.LABEL): n for name, n in counts.items() if name.startswith(activity.LABEL)
    }
    new_words = counts[activity.NEW_WORDS] / 1000 / max(1, counts["ok"] + counts["unsure"])
    return Period(
        start=utc_datetime(start),
        ok=counts["ok"],
        unsure=counts["unsure"],
        errors=counts["error"],
        mix=mix,
        new_words=round(new_words, 4),
        corrected=counts["corrected"],
        confirmed=counts["confirmed"],
    )
