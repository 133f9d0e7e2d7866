"""Lets a model answer under the labels that its categories have got since it was trained."""

from collections.abc import Sequence
from typing import NamedTuple

from classmark.messages.jobs import DEFAULT_TOP
from classmark.schemes import Relabelling
from classmark.server.services import Services
from classmark.server.store.training.renamed import relabelling_of
from classmark_engine.contract import Answer, Scorer
from classmark_engine.page import Content
from classmark_worker.jobs.caches import CacheKey, ProjectCache

MAX_CACHED = 128
_MAX_SPARE_SCORES = 100


class RenamedScorer(NamedTuple):
    """A scorer whose answers are relabelled."""

    scorer: Scorer
    renamed: Relabelling

    def assign(
        self,
        documents: Sequence[Content],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = DEFAULT_TOP,
    ) -> list[Answer]:
        """Answer as the model does. More scores are asked of it where merged categories will share one."""
        spare = min(self.renamed.merged, _MAX_SPARE_SCORES)
        answers = self.scorer.assign(documents, precision=precision, explain=explain, top=top + spare)
        for answer in answers:
            answer.labels = labels = self.renamed.labels(answer.labels or ())
            scores = self.renamed.scores(answer.scores or ())
            answer.scores = scores[:top] + [score for score in scores[top:] if score["label"] in labels]
        return answers


_relabellings = ProjectCache[tuple[int, Relabelling]](MAX_CACHED)


def with_present_labels(services: Services, scorer: Scorer, key: CacheKey, rename_revision: int) -> Scorer:
    """Return the scorer of the version in `key`, with the project's renames up to that revision or later."""
    assert key.version
    cached = _relabellings.get(key)
    if cached is None or cached[0] != rename_revision:
        with services.database.connect() as db:
            cached = rename_revision, relabelling_of(db, key.project_id, key.version)
        _relabellings.put(key, cached)
    return RenamedScorer(scorer, cached[1]) if cached[1].present else scorer
