"""Assigns documents to the clusters of a stored model."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict, cast

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.space import Projected, Space, StoredSpace
from classmark_engine.contract import DEFAULT_TOP, Answer, Arrays
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches

if TYPE_CHECKING:
    from classmark_engine.clusters.named.rule import StoredRule


class StoredThemes(TypedDict):
    """A model's themes as they are stored. `ids[i]` and `names[i]` describe the theme of cluster `i`."""

    ids: list[int]
    names: list[str]
    free_id: int  # the lowest id that no theme has had


class ThemeBias(TypedDict):
    """A bonus for each cluster when a document is assigned: its weighted cosine with the cluster's theme."""

    centres: Floats  # the themes' centres, already multiplied by the weight of the bonus
    of_cluster: list[int]  # each cluster's theme, as a row of `centres`


class StoredClusters(TypedDict):
    """A clusters model as it is stored. The first three fields have one item for each cluster."""

    ids: list[int]
    names: list[str]
    centres: Floats
    least_fit: float  # an answer is unsure unless its value in `Assignments.fits` is above this
    rule: NotRequired["StoredRule"]  # without one, a document goes to the nearest centre
    themes: NotRequired[StoredThemes]  # release 0.1.0 had none
    theme_bias: NotRequired[ThemeBias]


class Assignments(NamedTuple):
    """Each document's cluster, and how well the document fits the model."""

    groups: Groups  # rows of the centres
    scores: Floats  # each document's cosine with its cluster's centre
    fits: Floats  # the best cosine, times the share of the document that the space captures


def assign_to_centres(
    projected: Projected, centres: Floats, chosen: Groups | None = None, theme_bias: ThemeBias | None = None
) -> Assignments:
    """Assign each document to its nearest centre, unless an assignment rule has `chosen` one for it.

    With `theme_bias`, the nearness of a cluster's theme counts too. It does not enter the scores.
    """
    # A matrix product would round differently with the size of the batch.
    cosines = np.vecdot(projected.vectors[:, None], centres)
    groups, best = cosines.argmax(axis=1), cosines.max(axis=1)
    if theme_bias:
        pulls = np.vecdot(projected.vectors[:, None], theme_bias["centres"])
        groups = (cosines + pulls[:, theme_bias["of_cluster"]]).argmax(axis=1)
    if chosen is not None:
        groups = np.where(chosen == NO_GROUP, groups, chosen)
    return Assignments(groups, cosines[np.arange(len(groups)), groups], best * projected.captured)


class ClusterScorer:
    """The `Scorer` of a clusters model."""

    def __init__(self, vectorizer: Arrays, model: Arrays) -> None:
        self._stored_space = cast(StoredSpace, vectorizer)
        self._model = cast(StoredClusters, model)
        self._centres = np.array(self._model["centres"])
        self._rule = None
        if "rule" in self._model:
            from classmark_engine.clusters.named.rule import AssignmentRule  # which imports scikit-learn

            self._rule = AssignmentRule(self._model["rule"])

    @cached_property
    def _space(self) -> Space:
        # Built at first use, so that a missing encoder is not taken for a damaged model.
        embedding = self._stored_space["meaning"]
        return Space(self._stored_space, load_encoder(embedding["encoder"]) if embedding else None)

    def assign(
        self,
        documents: Sequence[Content],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = DEFAULT_TOP,
    ) -> list[Answer]:
        """Return each document's cluster. `precision` and `top` apply to categories only, and are ignored."""
        return [answer for _, batch in batches(documents) for answer in self._answers(batch, explain)]

    def _answers(self, documents: Sequence[Content], explain: bool) -> list[Answer]:
        ids, names = self._model["ids"], self._model["names"]
        projected = self._space.project(documents)
        chosen = self._rule.choose(documents, projected.vectors) if self._rule else None
        groups, scores, fits = assign_to_centres(
            projected, self._centres, chosen, self._model.get("theme_bias")
        )
        columns = (fits > self._model["least_fit"], groups, scores.astype(float).round(4), projected.novelty)
        answers = [
            Answer(sure, cluster={"id": ids[group], "name": names[group], "score": score}, novelty=novelty)
            for sure, group, score, novelty in zip(*(column.tolist() for column in columns), strict=True)
        ]
        if themes := self._model.get("themes"):
            for answer, group in zip(answers, groups.tolist(), strict=True):
                assert answer.cluster
                answer.cluster["theme"] = {"id": themes["ids"][group], "name": themes["names"][group]}
        if explain:
            for answer, document, group in zip(answers, documents, groups, strict=True):
                by_features = self._rule.explain(document, group) if self._rule else None
                answer.explanation = by_features or self._space.explain(document, self._centres[group])
        return answers
