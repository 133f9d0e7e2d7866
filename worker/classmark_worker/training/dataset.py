"""Reads the documents and settings that a training learns from, and fingerprints them."""

import functools
import hashlib
import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection

from classmark import limits, schemes
from classmark.errors import Invalid
from classmark.messages.categories import SchemeCategory
from classmark.messages.projects import Rule
from classmark.server.store import projects
from classmark.server.store.documents import categories, corpus, labellers, listing, rename_log
from classmark.server.store.documents.corpus import CorpusDocument, Extent
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import versions
from classmark_engine.categories import capacity
from classmark_engine.contract import FEW_LABELS, TRAINING_VERSION, Dataset, EngineError, TrainingConfig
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
    collected: Sequence[CorpusDocument] = ()  # a sample of the jobs' documents; not in the fingerprint
    declared: Sequence[SchemeCategory] = ()  # the categories that a person imported, added or described
    former_labels: Mapping[str, str] | None = None  # maps a folded old label to its current name
    llm_batches: frozenset[str] = frozenset()  # those whose labels an LLM gave
    serving_members: dict[int, list[str]] | None = None  # the document ids of each serving cluster

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the training documents and settings. If it is unchanged, retraining can be skipped."""
        settings = self.project.settings
        lines = [
            f"{_content_hash(row)} {row.labels} {row.date} {settings.metadata_features and row.metadata!r}"
            for row in self.labelled
        ]
        lines += map(_content_hash, self.unlabelled)
        lines += map(repr, self.declared)
        lines += (f"llm {_content_hash(row)}" for row in self.labelled if row.batch in self.llm_batches)
        heading = f"{FEATURE_VERSION} {TRAINING_VERSION} {projects.encode_config(settings)}"
        return hashlib.sha256("\n".join([heading, *sorted(lines)]).encode()).hexdigest()

    @functools.cached_property
    def config(self) -> TrainingConfig:
        """The settings as the engine takes them, with the descriptions of all declared categories."""
        settings = self.project.settings
        values = projects.training_settings(settings) | {
            "precision": settings.precision,
            "categories": {category.label: category.description for category in self.declared} or None,
            "rules": self._resolve_rules(),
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
        rows, with_metadata = self.labelled, bool(self.project.settings.metadata_features)
        return Dataset(
            documents=contents(rows, with_metadata=with_metadata),
            ids=[row.id for row in rows],
            keys=list(map(_content_hash, rows)),
            labels=[rename_log.unpack(row.labels) for row in rows],
            batches=[row.batch or "" for row in rows],
            dates=[row.date for row in rows],
            unlabelled=contents(self.unlabelled),
            collected=contents(self.collected, with_metadata=with_metadata),
            category_ids={category.label: category.id for category in self.declared if category.id},
            category_aliases={
                category.label: category.aliases for category in self.declared if category.aliases
            },
        )

    @property
    def by_llm(self) -> list[bool]:
        """For each labelled document, whether its labels are the LLM's."""
        return [row.batch in self.llm_batches for row in self.labelled]

    def counts(self) -> dict[str, int]:
        return {"labelled": len(self.labelled), "unlabelled": len(self.unlabelled)}

    def _resolve_rules(self) -> list[Rule]:
        """Return the project's rules, with each one's target category resolved to its full path."""
        if not self.project.settings.rules:
            return []
        used = map(SchemeCategory, sorted(schemes.with_ancestors(_labels(self.labelled))))
        by_label = {category.label: category for category in (*used, *self.declared)}
        scheme, rules = schemes.Scheme(by_label.values(), former=self.former_labels), []
        for index, rule in enumerate(self.project.settings.rules):
            try:
                rules.append(msgspec.structs.replace(rule, then=scheme.require(rule.then)))
            except Invalid as error:
                raise EngineError(f"Rule {index} cannot be used. {error.detail}") from None
        return rules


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

    capacity.check_size(listing.counts(db, project.id).labelled)  # before they are read into memory
    llm_batches = labellers.llm_batches(db, project.id)
    labelled = _sorted(_respell(db, project, _without_overruled(list(added(labelled=True)), llm_batches)))
    declared = _read_declared(db, project, extent)
    unlabelled: list[CorpusDocument] = []
    if project.settings.profile == "accurate" and _needs_pseudo_labels(declared, labelled):
        unlabelled = heapq.nsmallest(MAX_PSEUDO_LABELLED, added(labelled=False), key=_content_hash)
        unlabelled += collected(most=MAX_PSEUDO_LABELLED - len(unlabelled))
    return TrainingInput(
        project=project,
        extent=extent,
        labelled=labelled,
        unlabelled=_sorted(unlabelled),
        collected=_sorted(collected(most=MAX_LIVE_SAMPLE)),
        declared=declared,
        llm_batches=llm_batches,
        former_labels=rename_log.RenameLog(db, project.id, extent.last_rename).successors(),
    )


def contents(rows: Iterable[CorpusDocument], *, with_metadata: bool = False) -> list[Content]:
    """The stored documents as the texts and pages that the engine reads."""
    return [
        pages.with_metadata(pages.from_stored(row), row.metadata if with_metadata else None) for row in rows
    ]


def _read_declared(db: Connection, project: ProjectRecord, extent: Extent) -> list[SchemeCategory]:
    """Return the categories that a person imported, added or described, with their descriptions.

    If `project` carries an earlier version's settings, as in a rebuild, the descriptions come from those.
    """
    scheme, described = categories.load(db, project.id), project.settings.categories or {}
    declared = categories.declared(db, project.id, extent.last_rename)
    if described == (present := scheme.setting()):
        return declared
    by_label = {schemes.fold(category.label): category for category in declared}
    kept = {folded: category for folded, category in by_label.items() if category.label not in present}
    for label, description in described.items():
        if extent.last_rename >= scheme.last_rename:
            label = scheme.successor(label) or label
        category = by_label.get(schemes.fold(label)) or scheme.get(label) or SchemeCategory(label)
        kept[schemes.fold(label)] = msgspec.structs.replace(category, description=description)
    return list(kept.values())


def _without_overruled(rows: list[CorpusDocument], llm_batches: frozenset[str]) -> list[CorpusDocument]:
    """Leave out the LLM's labels of any text that a person has labelled under another id."""
    if not llm_batches:
        return rows
    by_people = {_content_hash(row) for row in rows if row.batch not in llm_batches}
    return [row for row in rows if row.batch not in llm_batches or _content_hash(row) not in by_people]


def _respell(db: Connection, project: ProjectRecord, rows: list[CorpusDocument]) -> list[CorpusDocument]:
    """Give each category one spelling, since an undone rename can leave two in use."""
    spellings = categories.spellings(db, project.id)
    packed = {labels: rename_log.respelled(labels, spellings) for labels in {row.labels for row in rows}}
    return [row._replace(labels=packed[row.labels]) for row in rows]


def _needs_pseudo_labels(declared: Sequence[SchemeCategory], labelled: Sequence[CorpusDocument]) -> bool:
    """Return whether a declared leaf category has no examples, or the leaves average under `FEW_LABELS`.

    Without declared categories, it is always false.
    """
    described, used = {category.label for category in declared}, _labels(labelled)
    parents = schemes.with_ancestors(filter(None, map(schemes.parent_of, described | used)))
    leaves = (described | used) - parents
    return bool(leaves - used) or (bool(described) and len(labelled) < FEW_LABELS * len(leaves))


def _labels(rows: Sequence[CorpusDocument]) -> set[str]:
    return {label for labels in {row.labels for row in rows} for label in rename_log.unpack(labels)}


def _sorted(rows: Iterable[CorpusDocument]) -> list[CorpusDocument]:
    return sorted(rows, key=lambda row: (_content_hash(row), row.labels, row.date or 0, row.id))


def _content_hash(row: CorpusDocument) -> str:
    """Hash a document's content.

    Stored versions use these hashes to match their predictions on the same document, so the formula must not
    change.
    """
    return hashlib.sha256(f"{row.title}\0{row.url}\0{row.fields}\0{row.text}".encode()).hexdigest()[:24]
