"""What a training learns from, and the contract for the kinds of project that train."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from classmark.messages.trainings import Suspects
from classmark.server.store import projects
from classmark.server.store.documents.corpus import Extent, Stored
from classmark.server.store.projects import ProjectRecord
from classmark_engine.contract import Trained
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import FEATURE_VERSION
from classmark_worker import pages


@dataclass
class Material:
    project: ProjectRecord
    extent: Extent
    labelled: Sequence[Stored]
    unlabelled: Sequence[Stored]
    members: dict[str, list[str]] | None = None  # of the serving version's clusters

    @functools.cached_property
    def keys(self) -> list[str]:
        """The labelled documents' content hashes, by which two versions' predictions are paired."""
        return [_key(row) for row in self.labelled]

    @functools.cached_property
    def fingerprint(self) -> str:
        lines = [f"{key} {row.labels} {row.date}" for key, row in zip(self.keys, self.labelled, strict=True)]
        lines += map(_key, self.unlabelled)
        heading = f"{FEATURE_VERSION} {projects.recipe(self.project.settings)}"
        return hashlib.sha256("\n".join([heading, *sorted(lines)]).encode()).hexdigest()

    def counts(self) -> dict[str, int]:
        return {"labelled": len(self.labelled), "unlabelled": len(self.unlabelled)}


class Past(NamedTuple):
    """A version that has served, loaded only if it is looked at."""

    version: int
    load: Callable[[], Trained | None]  # None if its files are damaged


class Candidate(NamedTuple):
    trained: Trained
    passed: bool
    reason: str
    suspects: Suspects | None = None
    members: dict[Any, list[str]] | None = None


def contents(rows: Iterable[Stored]) -> list[Content]:
    return [pages.restore(row) for row in rows]


def _key(row: Stored) -> str:
    return hashlib.sha256(f"{row.title}\0{row.url}\0{row.fields}\0{row.text}".encode()).hexdigest()[:24]
