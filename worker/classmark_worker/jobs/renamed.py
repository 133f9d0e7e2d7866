"""Maps a model's labels to their current names, for categories renamed or merged since its training."""

from classmark.schemes import Relabelling, fold
from classmark.server.services import Services
from classmark.server.store.training.renamed import relabelling_of
from classmark_engine.contract import Scorer
from classmark_engine.model_file.scorers import RenamedScorer
from classmark_worker.jobs.caches import CacheKey, ProjectCache

MAX_CACHED = 128

_relabellings = ProjectCache[tuple[int, Relabelling]](MAX_CACHED)


def with_present_labels(services: Services, scorer: Scorer, key: CacheKey, rename_revision: int) -> Scorer:
    """Wrap `scorer` so that it answers with the current labels. Return it as it is if none has changed.

    `key` names its project and version. The cached renames are read again when `rename_revision` changes.
    """
    assert key.version
    cached = _relabellings.get(key)
    if cached is None or cached[0] != rename_revision:
        with services.database.connect() as db:
            cached = rename_revision, relabelling_of(db, key.project_id, key.version)
        _relabellings.put(key, cached)
    present, merged = cached[1]

    def rename(label: str) -> tuple[str, str | None] | None:
        return (category.label, category.id) if (category := present.get(fold(label))) else None

    return RenamedScorer(scorer, rename, merged) if present else scorer
