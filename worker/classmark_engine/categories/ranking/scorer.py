"""Builds the service's answers from a stored ranker."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.answers import DECIMALS, add_reasons, give_deepest_labels
from classmark_engine.categories.hierarchy import Hierarchy
from classmark_engine.categories.predictions import NONE_FLAGGED, Predictions, choose_best
from classmark_engine.categories.ranking.decisions import by_category, choose, list_candidates
from classmark_engine.categories.ranking.explanations import explain as explain_score
from classmark_engine.categories.ranking.index import NO_ITEM
from classmark_engine.categories.ranking.ranker import Ranker, Ranking
from classmark_engine.categories.ranking.terms import TermSpace
from classmark_engine.categories.rules import Rules, confine_answer
from classmark_engine.categories.stored import Model, read_only
from classmark_engine.contract import Answer, Arrays, Score
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import BATCH_SIZE

_MAX_TOP = 200


class RankingScorer:
    """The part of `CategoryScorer` that serves a ranker. Its methods take one batch of documents."""

    def __init__(
        self, vectorizer: Arrays, model: Model, hierarchy: Hierarchy | None, rules: Rules | None
    ) -> None:
        self._model, self._stored, self._hierarchy, self._rules = model, model["ranker"], hierarchy, rules
        space = TermSpace(**read_only(vectorizer["ranking"]))
        self._ranker = Ranker(self._stored, space, multi_label=model["multi_label"])
        self._categories = model["categories"]
        self._commonest = np.argsort(-self._stored["support"], kind="stable")[:_MAX_TOP].tolist()
        # A larger batch shares SciPy's fixed costs, but with embeddings its cosines take too much memory.
        self.batch_size = BATCH_SIZE if self._stored["embeddings"] else 2 * BATCH_SIZE

    def predict(self, documents: Sequence[Content]) -> tuple[Predictions, Floats]:
        """Return predictions with a column for every category, and each document's share of unknown words.

        With one label, the remaining probability is spread evenly over the categories that are not on the
        shortlist, so that a row sums to 1.
        """
        ranking, novelty = self._ranker.rank(documents)
        probabilities, chosen = (table.toarray() for table in self._tables(ranking))
        familiar, none_flagged = np.ones(len(novelty), bool), np.full(len(novelty), NONE_FLAGGED)
        if self._model["multi_label"]:
            best = ranking.probabilities[:, 0]
            return Predictions(probabilities, chosen, best, familiar, none_flagged), novelty
        unlisted, left = probabilities == 0, (1 - probabilities.sum(axis=1, keepdims=True)).clip(0)
        probabilities += unlisted * (left / unlisted.sum(axis=1, keepdims=True, dtype=np.float32).clip(1))
        return choose_best(probabilities, familiar, none_flagged), novelty

    def predict_sparse(self, documents: Sequence[Content]) -> tuple[csr_array, csr_array]:
        """Return the probabilities and the chosen labels, as document by category."""
        return self._tables(self._ranker.rank(documents)[0])

    def answer(
        self,
        documents: Sequence[Content],
        matches: dict[int, int],
        threshold: float,
        *,
        explain: bool,
        top: int,
    ) -> list[Answer]:
        """Answer the documents. `matches` maps each row that matches a rule to that rule's index."""
        model = self._model
        ranking, novelty = self._ranker.rank(documents)
        if matches:
            ranking = self._confine(ranking, matches)
        chosen, known = choose(ranking, self._stored["thresholds"]), novelty < model["novelty_limit"]
        candidates = list_candidates(
            ranking,
            chosen,
            len(self._categories),
            hierarchy=self._hierarchy,
            min_probability=model["min_probability"],
            parent_threshold=self._stored["parent_threshold"] if model["multi_label"] else None,
        )
        passing = chosen & (ranking.probabilities > threshold) & known[:, None]
        answers = [
            Answer(False, [], scores, novelty=new)
            for scores, new in zip(self._scores(ranking, passing, top), novelty.tolist(), strict=True)
        ]
        given = candidates.given(threshold) & known[candidates.rows]
        give_deepest_labels(
            answers, candidates, given, self._hierarchy.nodes if self._hierarchy else self._categories
        )
        for row, index in matches.items():
            # A score of 0 only fills the list, and must not stand for the rule's label.
            answers[row].scores = [score for score in answers[row].scores or () if score["score"]]
            confine_answer(answers[row], index, model["rules"][index]["then"])
        if explain:
            passing = chosen & (ranking.probabilities > model["min_probability"])
            add_reasons(answers, known, np.full(len(answers), NONE_FLAGGED), passing)
            for answer, document, best in zip(answers, documents, ranking.categories[:, 0], strict=True):
                answer.explanation = (
                    [] if best == NO_ITEM else explain_score(self._ranker, document, int(best))
                )
        return answers

    def _tables(self, ranking: Ranking) -> tuple[csr_array, csr_array]:
        chosen, width = choose(ranking, self._stored["thresholds"]), len(self._categories)
        return by_category(*ranking, width), by_category(ranking.categories, chosen, width)

    def _confine(self, ranking: Ranking, matches: dict[int, int]) -> Ranking:
        """Drop the categories outside each matched row's branch."""
        assert self._rules
        rows = np.array(list(matches))
        categories, probabilities = ranking.categories[rows], ranking.probabilities[rows]
        allowed, sole = self._rules.allowed(list(matches.values()), categories)
        allowed &= categories != NO_ITEM
        if not self._model["multi_label"]:
            # Renormalize as if all the probability outside the shortlist lay within the branch.
            probabilities /= (1 - (probabilities * ~allowed).sum(axis=1, keepdims=True)).clip(1e-6)
        probabilities = np.where(sole, 1, probabilities.clip(max=1)) * allowed
        ranking.categories[rows], ranking.probabilities[rows] = (
            np.where(allowed, categories, NO_ITEM),
            probabilities,
        )
        return Ranking.of(*ranking)

    def _scores(self, ranking: Ranking, given: Flags, top: int) -> list[list[Score]]:
        """Return each row's `top` scores, and those of its given labels.

        Where the shortlist is shorter than `top`, the commonest categories follow with a score of 0.
        """
        names = self._categories
        shown = (given | (np.arange(given.shape[1]) < top)) & (ranking.categories != NO_ITEM)
        values = ranking.probabilities[shown].astype(np.float64).round(DECIMALS).tolist()
        flat: list[Score] = [
            {"label": names[category], "score": value}
            for category, value in zip(ranking.categories[shown].tolist(), values, strict=True)
        ]
        counts = shown.sum(axis=1)
        scores = [
            flat[end - count : end]
            for end, count in zip(counts.cumsum().tolist(), counts.tolist(), strict=True)
        ]
        for row in np.flatnonzero(counts < top).tolist():
            listed = set(ranking.categories[row].tolist())
            others = [category for category in self._commonest if category not in listed]
            scores[row] += [Score(label=names[other], score=0.0) for other in others[: top - counts[row]]]
        return scores
