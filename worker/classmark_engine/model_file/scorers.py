"""Builds the scorer of a stored model. An exported one answers under the labels that it had at the export."""

import importlib.metadata
from collections.abc import Mapping, Sequence

from classmark_engine.contract import Answer, Arrays, Score, Scorer
from classmark_engine.page import Content

_MAX_SPARE_SCORES = 100


def build_scorer(kind: str, vectorizer: Arrays, model: Arrays) -> Scorer:
    """Return the scorer of a stored model of either kind."""
    if kind == "clusters":
        from classmark_engine.clusters.scorer import ClusterScorer

        return ClusterScorer(vectorizer, model)
    from classmark_engine.categories.scorer import CategoryScorer

    scorer = CategoryScorer(vectorizer, model)
    return RenamedScorer(scorer, renamed) if (renamed := model.get("renamed")) else scorer


def installed_version(library: str) -> str | None:
    """Return the version of an installed distribution, or None."""
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None


class RenamedScorer:
    """A scorer whose answers are relabelled. `renamed` has the new label and id for each changed label."""

    def __init__(self, scorer: Scorer, renamed: Mapping[str, tuple[str, str | None]]) -> None:
        self._scorer, self._renamed = scorer, renamed

    def assign(
        self,
        documents: Sequence[Content],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = 3,
    ) -> list[Answer]:
        """Answer as the model does. Merged categories share the highest of their scores."""
        asked = top + min(len(self._renamed), _MAX_SPARE_SCORES)
        answers = self._scorer.assign(documents, precision=precision, explain=explain, top=asked)
        for answer in answers:
            answer.labels = labels = list(dict.fromkeys(map(self._label, answer.labels or ())))
            scores = rename_scores(answer.scores or (), self._renamed)
            answer.scores = scores[:top] + [score for score in scores[top:] if score["label"] in labels]
        return answers

    def _label(self, label: str) -> str:
        return self._renamed[label][0] if label in self._renamed else label


def rename_scores(scores: Sequence[Score], renamed: Mapping[str, tuple[str, str | None]]) -> list[Score]:
    """Return the scores under their new labels, with only the first of each label."""
    by_label: dict[str, Score] = {}
    for score in scores:
        if score["label"] in renamed:
            label, code = renamed[score["label"]]
            score = Score(label=label, score=score["score"])
            if code:
                score["id"] = code
        by_label.setdefault(score["label"], score)
    return list(by_label.values())
