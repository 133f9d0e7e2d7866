"""Reads the documents and settings that a training learns from, and fingerprints them."""

import functools
import hashlib
import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection

from classmark import limits
from classmark.server.store import projects
from classmark.server.store.documents import categories, corpus
from classmark.server.store.documents.corpus import CorpusDocument, Extent
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import versions
from classmark_engine.contract import TRAINING_VERSION, Dataset, TrainingConfig
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import FEATURE_VERSION
from classmark_worker import pages

MAX_PSEUDO_LABELLED = 5000  # each must pass through the encoder
MAX_LIVE_SAMPLE = 5000


@dataclass(frozen=True, kw_only=True)
class TrainingInput:
    """A project's settings and the stored documents that one training reads."""

    project: ProjectRecord
    extent: Extent
    labelled: Sequence[CorpusDocument] = ()
    unlabelled: Sequence[CorpusDocument] = ()
    collected: Sequence[
        CorpusDocument
    ] = ()  # a sample of the live traffic, which alone is no reason to train
    serving_members: dict[int, list[str]] | None = None  # the document ids of each serving cluster

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash that two trainings share only if the second would learn nothing new."""
        lines = [f"{_content_hash(row)} {row.labels} {row.date}" for row in self.labelled]
        lines += map(_content_hash, self.unlabelled)
        heading = f"{FEATURE_VERSION} {TRAINING_VERSION} {projects.encode_config(self.project.settings)}"
        return hashlib.sha256("\n".join([heading, *sorted(lines)]).encode()).hexdigest()

    @functools.cached_property
    def config(self) -> TrainingConfig:
        """The settings as the engine takes them, with descriptions under the spellings that labels use."""
        settings = self.project.settings
        values = projects.training_settings(settings) | {"precision": settings.precision}
        if settings.categories:
            spellings = {categories.fold(label): label for label in _labels(self.labelled)}
            values["categories"] = {
                spellings.get(categories.fold(name), name): description
                for name, description in sorted(settings.categories.items())
            }
        return msgspec.convert(msgspec.to_builtins(values), TrainingConfig)

    @functools.cached_property
    def dataset(self) -> Dataset:
        """The documents as the engine takes them."""
        if not self.project.capabilities.uses_labels:
            return Dataset(
                documents=contents(self.unlabelled),
                ids=[row.id for row in self.unlabelled],
                previous_members=self.serving_members,
                first_free_id=self.project.free_cluster_id,
            )
        rows = self.labelled
        return Dataset(
            documents=contents(rows),
            ids=[row.id for row in rows],
            keys=list(map(_content_hash, rows)),
            labels=[categories.unpack(row.labels) for row in rows],
            batches=[row.batch or "" for row in rows],
            dates=[row.date for row in rows],
            unlabelled=contents(self.unlabelled),
            collected=contents(self.collected),
        )

    def counts(self) -> dict[str, int]:
        return {"labelled": len(self.labelled), "unlabelled": len(self.unlabelled)}


def read(db: Connection, project: ProjectRecord, extent: Extent) -> TrainingInput:
    """Read the documents within `extent`, sorted by content so that the order of adding does not matter."""
    added = functools.partial(
        corpus.added,
        db,
        project.id,
        without=extent.without,
        until=extent.last_added,
        last_rename=extent.last_rename,
    )
    collected = functools.partial(corpus.collected_only, db, project.id, until=extent.last_collected)
    if not project.capabilities.uses_labels:
        rows = _sorted([*added(), *collected(most=limits.COLLECTED_DOCUMENTS)])
        members = versions.members(db, project, project.serving) if project.serving else None
        return TrainingInput(project=project, extent=extent, unlabelled=rows, serving_members=members)

    labelled = _sorted(_respell(db, project, list(added(labelled=True))))
    unlabelled: list[CorpusDocument] = []
    if _needs_pseudo_labels(project, labelled):
        unlabelled = heapq.nsmallest(MAX_PSEUDO_LABELLED, added(labelled=False), key=_content_hash)
        unlabelled += collected(most=MAX_PSEUDO_LABELLED - len(unlabelled))
    return TrainingInput(
        project=project,
        extent=extent,
        labelled=labelled,
        unlabelled=_sorted(unlabelled),
        collected=_sorted(collected(most=MAX_LIVE_SAMPLE)),
    )


def contents(rows: Iterable[CorpusDocument]) -> list[Content]:
    """The stored documents as the texts and pages that the engine reads."""
    return [pages.from_stored(row) for row in rows]


def _respell(db: Connection, project: ProjectRecord, rows: list[CorpusDocument]) -> list[CorpusDocument]:
    """Give each category one spelling, since an undone rename can leave two in use."""
    spellings = categories.spellings(db, project.id)
    packed = {labels: categories.respelled(labels, spellings) for labels in {row.labels for row in rows}}
    return [row._replace(labels=packed[row.labels]) for row in rows]


def _needs_pseudo_labels(project: ProjectRecord, labelled: Sequence[CorpusDocument]) -> bool:
    """Whether some category is known only by its description."""
    described = set(map(categories.fold, project.settings.categories or ()))
    without_labels = described - set(map(categories.fold, _labels(labelled)))
    return project.settings.profile == "accurate" and bool(without_labels)


def _labels(rows: Sequence[CorpusDocument]) -> set[str]:
    return {label for labels in {row.labels for row in rows} for label in categories.unpack(labels)}


def _sorted(rows: Iterable[CorpusDocument]) -> list[CorpusDocument]:
    return sorted(rows, key=lambda row: (_content_hash(row), row.labels, row.date or 0, row.id))


def _content_hash(row: CorpusDocument) -> str:
    """Versions store these to pair their predictions by, so the formula must not change."""
    return hashlib.sha256(f"{row.title}\0{row.url}\0{row.fields}\0{row.text}".encode()).hexdigest()[:24]
