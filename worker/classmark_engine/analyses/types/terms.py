"""The words and phrases that mark each group."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.analyses.association import chi_squared
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.arrays import Floats, top_positive
from classmark_engine.contract import EngineError
from classmark_engine.features import weightings
from classmark_engine.features.bag import Bag, count_terms
from classmark_engine.text.boilerplate import fresh_sentences
from classmark_engine.text.idf import column_document_frequency
from classmark_engine.text.phrases import Reading
from classmark_engine.text.sampling import within
from classmark_engine.text.stop_words import StopWords
from classmark_engine.text.tokenizer import word_terms

_MOST_GROUPS = 1000
_GROUPS_AT_ONCE = 50
_MOST_TERMS = 200_000
_FEW_DOCUMENTS = 20  # up to here, one document's use of a term counts
_CANDIDATES = 3  # for each place on a list, which is taken to have at least ten
_WIDENING_SAMPLE = 500_000  # characters of each group

_Ranking = dict[int, float]  # scores by column, best first


def run(corpus: Corpus, measure: str = "chi2", count: int = 30, stems: bool = False) -> dict[str, Any]:
    groups = corpus.members()
    if len(groups) < 2:
        raise EngineError(
            "Terms are found by comparing categories or clusters, and these documents have fewer than two. "
            "Label or cluster them, or ask for `words` or `topics`."
        )
    texts, notes = corpus.texts()
    notes += [f"Only the {_MOST_GROUPS:,} largest groups are shown."] * (len(groups) > _MOST_GROUPS)
    groups = dict(islice(groups.items(), _MOST_GROUPS))
    texts = fresh_sentences(text if names else "" for text, names in zip(texts, corpus.groups, strict=True))
    bag = count_terms(
        texts,
        phrases=True,
        stop_words=corpus.stop_words,
        stems="snowball" if stems else None,
        least=1 + (sum(map(bool, texts)) > _FEW_DOCUMENTS),
        most=_MOST_TERMS,
    )
    rankings = list(_rankings(bag.counts, list(groups.values()), measure, _CANDIDATES * max(count, 10)))
    columns = sorted(set().union(*rankings))
    spellings = dict(zip(columns, bag.spell(columns), strict=True))
    result: dict[str, Any] = {"groups": {}, "scores": {}, "spellings": {}, "notes": notes}
    for (name, rows), ranking in zip(groups.items(), rankings, strict=True):
        candidates = {column: spellings[column][0] for column in ranking}
        shown = dict(islice(_distinct(candidates, bag, rows, corpus.stop_words), count))
        result["groups"][name] = list(shown.values())
        result["scores"][name] = [round(ranking[column], 4) for column in shown]
        result["spellings"] |= {
            term: spellings[column] for column, term in shown.items() if stems and spellings[column][1:]
        }
    if not all(result["groups"].values()):
        notes.append(
            "A group with no terms uses none more than the others do. Repeated sentences count once."
        )
    return result


def _rankings(counts: csr_array, groups: list[list[int]], measure: str, most: int) -> Iterator[_Ranking]:
    """Chi² picks the candidates: alone, importance would list the rarest words, and TF-IDF the commonest."""
    users, filled = column_document_frequency(counts), np.diff(counts.indptr) > 0
    for first in range(0, len(groups), _GROUPS_AT_ONCE):
        some = groups[first : first + _GROUPS_AT_ONCE]
        truth = np.zeros((counts.shape[0], len(some)), np.bool_)
        for place, rows in enumerate(some):
            truth[rows, place] = filled[rows]
        others = _MEASURES[measure](counts, truth) if measure != "chi2" else None
        for place, holders in enumerate(weightings.document_frequency_by_category(counts, truth)):
            marks = chi_squared(holders, truth[:, place].sum(), users, filled.sum())
            columns = top_positive(marks, most)
            scores = (marks if others is None else others[place])[columns]
            yield {int(columns[rank]): float(scores[rank]) for rank in top_positive(scores, most)}


def _mean_tfidf(counts: csr_array, truth: weightings.LabelMatrix) -> Floats:
    weights = weightings.weigh("tfidf", counts, weightings.learn_factors("tfidf", counts))
    return np.asarray(weightings.sum_by_category(weights, truth) / truth.sum(axis=0).clip(1)[:, None])


_MEASURES = {"importance": weightings.importance_factors, "tfidf": _mean_tfidf}


def _distinct(
    candidates: dict[int, str], bag: Bag, rows: list[int], stop_words: Sequence[str]
) -> Iterator[tuple[int, str]]:
    """Each term as the phrase that it is mostly part of, unless better ones have shown all its words."""
    reading = Reading(within([bag.texts[row] for row in rows], _WIDENING_SAMPLE), StopWords.of(stop_words))
    splitter = bag.lexicon.splitter._replace(unit="words")
    shown: set[int] = set()
    for column, spelling in candidates.items():
        if not shown.issuperset(splitter.split([spelling]).keys.tolist()):
            parts = word_terms([spelling])
            unspaced = (parts.starts[1:] <= parts.ends[:-1]).any()  # widening would stop inside a word
            phrase = spelling if unspaced else reading.phrase(*parts.keys) or spelling
            shown.update(splitter.split([phrase]).keys.tolist())
            yield column, phrase
