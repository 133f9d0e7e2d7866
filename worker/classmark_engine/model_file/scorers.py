"""Builds the scorer of a stored model, applying any category renames made before its export."""

import importlib.metadata
from collections.abc import Callable, Sequence

from classmark_engine.contract import DEFAULT_TOP, Answer, Arrays, Score, Scorer
from classmark_engine.page import Content

_MAX_SPARE_SCORES = 100

Rename = Callable[[str], tuple[str, str | None] | None]
"""Gives a label's new label and id, or None if it has not changed."""


def build_scorer(kind: str, vectorizer: Arrays, model: Arrays) -> Scorer:
    """Return the scorer of a stored model of either kind."""
    if kind == "clusters":
        from classmark_engine.clusters.scorer import ClusterScorer

        return ClusterScorer(vectorizer, model)
    from classmark_engine.categories.scorer import CategoryScorer

    scorer = CategoryScorer(vectorizer, model)
    return RenamedScorer(scorer, renamed.get, len(renamed)) if (renamed := model.get("renamed")) else scorer


def installed_version(library: str) -> str | None:
    """Return the version of an installed distribution, or None."""
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None


class RenamedScorer:
    """Wraps a scorer, so that its answers use the new labels of categories that were renamed or merged.

    `merged` is an upper bound on the number of categories that were merged into others. That many extra
    scores, up to `_MAX_SPARE_SCORES`, are fetched when merging leaves an answer with fewer than `top`.
    """

    def __init__(self, scorer: Scorer, rename: Rename, merged: int) -> None:
        self._scorer, self._rename, self._spare = scorer, rename, min(merged, _MAX_SPARE_SCORES)

    def assign(
        self,
        documents: Sequence[Content],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = DEFAULT_TOP,
    ) -> list[Answer]:
        """Answer as the model does. Merged categories share the highest of their scores."""
        answers, short = self._scorer.assign(documents, precision=precision, explain=explain, top=top), []
        for row, answer in enumerate(answers):
            answer.labels = list(dict.fromkeys(map(self._label, answer.labels or ())))
            scores = rename_scores(answer.scores or (), self._rename)
            if len(scores) < top <= len(answer.scores or ()):
                short.append(row)
            answer.scores = scores
        # Extra scores come from a second call. The scorer may give the last of the `top` places to a rare
        # category that is possible, and a larger `top` in the first call would push that one off the list.
        again = [documents[row] for row in short]
        wider = self._scorer.assign(again, precision=precision, top=top + self._spare) if short else []
        for row, more in zip(short, wider, strict=True):
            kept = answers[row].scores or []
            labels = {score["label"] for score in kept}
            others = [s for s in rename_scores(more.scores or (), self._rename) if s["label"] not in labels]
            answers[row].scores = sorted((kept + others)[:top], key=lambda score: -score["score"])
        return answers

    def _label(self, label: str) -> str:
        return renamed[0] if (renamed := self._rename(label)) else label


def rename_scores(scores: Sequence[Score], rename: Rename) -> list[Score]:
    """Return the scores under their new labels, with only the first of each label."""
    by_label: dict[str, Score] = {}
    for score in scores:
        if renamed := rename(score["label"]):
            label, code = renamed
            score = Score(label=label, score=score["score"])
            if code:
                score["id"] = code
        by_label.setdefault(score["label"], score)
    return list(by_label.values())
