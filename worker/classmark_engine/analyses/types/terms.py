"""The `terms` analysis: the words and phrases that set each category or cluster apart."""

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
from classmark_engine.features.bag import BagOfWords, count_terms
from classmark_engine.text.boilerplate import remove_boilerplate
from classmark_engine.text.idf import column_document_frequency
from classmark_engine.text.phrases import PhraseFinder
from classmark_engine.text.sampling import sample_by_length
from classmark_engine.text.stop_words import StopWords
from classmark_engine.text.tokenizer import word_terms

_MAX_GROUPS = 1000
_GROUPS_PER_BATCH = 50
_MAX_TERMS = 200_000
_FEW_DOCUMENTS = 20  # with more documents than this, a term must occur in at least two
_CANDIDATES = 3  # terms ranked for each one to be shown, since some turn out to be repeats
_PHRASE_SAMPLE = 500_000  # characters of each group

_Ranking = dict[int, float]  # scores by column, best first


def run(corpus: Corpus, measure: str = "chi2", count: int = 30, stems: bool = False) -> dict[str, Any]:
    """Return each group's top `count` terms by `measure`, with their scores."""
    groups = corpus.members()
    if len(groups) < 2:
        raise EngineError(
            "Terms are found by comparing categories or clusters, and these documents have fewer than two. "
            "Label or cluster them, or ask for `words` or `topics`."
        )
    texts, notes = corpus.texts()
    notes += [f"Only the {_MAX_GROUPS:,} largest groups are shown."] * (len(groups) > _MAX_GROUPS)
    groups = dict(islice(groups.items(), _MAX_GROUPS))
    texts = remove_boilerplate(
        text if names else "" for text, names in zip(texts, corpus.groups, strict=True)
    )
    bag = count_terms(
        texts,
        phrases=True,
        stop_words=corpus.stop_words,
        stems="snowball" if stems else None,
        min_documents=1 + (sum(map(bool, texts)) > _FEW_DOCUMENTS),
        max_terms=_MAX_TERMS,
    )
    rankings = list(_rankings(bag.counts, list(groups.values()), measure, _CANDIDATES * max(count, 10)))
    columns = sorted(set().union(*rankings))
    spellings = dict(zip(columns, bag.spell(columns), strict=True))
    result: dict[str, Any] = {"groups": {}, "scores": {}, "spellings": {}, "notes": notes}
    for (name, rows), ranking in zip(groups.items(), rankings, strict=True):
        candidates = {column: spellings[column][0] for column in ranking}
        shown = dict(islice(_distinct_phrases(candidates, bag, rows, corpus.stop_words), count))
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
    """Yield, for each group, the scores by `measure` of up to `most` terms, by column and best first.

    Chi-squared picks the candidates: alone, importance would list the rarest words, and TF-IDF the commonest.
    """
    document_frequency, filled = column_document_frequency(counts), np.diff(counts.indptr) > 0
    for first in range(0, len(groups), _GROUPS_PER_BATCH):
        some = groups[first : first + _GROUPS_PER_BATCH]
        labels = np.zeros((counts.shape[0], len(some)), np.bool_)
        for place, rows in enumerate(some):
            labels[rows, place] = filled[rows]
        others = _MEASURES[measure](counts, labels) if measure != "chi2" else None
        for place, group_frequency in enumerate(weightings.document_frequency_by_category(counts, labels)):
            chi2 = chi_squared(group_frequency, labels[:, place].sum(), document_frequency, filled.sum())
            columns = top_positive(chi2, most)
            scores = (chi2 if others is None else others[place])[columns]
            yield {int(columns[rank]): float(scores[rank]) for rank in top_positive(scores, most)}


def _mean_tfidf(counts: csr_array, labels: weightings.LabelMatrix) -> Floats:
    weights = weightings.weigh("tfidf", counts, weightings.learn_factors("tfidf", counts))
    return np.asarray(weightings.sum_by_category(weights, labels) / labels.sum(axis=0).clip(1)[:, None])


_MEASURES = {"importance": weightings.importance_factors, "tfidf": _mean_tfidf}


def _distinct_phrases(
    candidates: dict[int, str], bag: BagOfWords, rows: list[int], stop_words: Sequence[str]
) -> Iterator[tuple[int, str]]:
    """Yield each candidate's column, and the phrase in which the term usually occurs in the documents `rows`.

    A candidate is skipped if all its words are in the phrases that were yielded before it.
    """
    finder = PhraseFinder(
        sample_by_length([bag.texts[row] for row in rows], _PHRASE_SAMPLE),
        StopWords.of(stop_words, segmented=True),
    )
    splitter = bag.lexicon.splitter._replace(unit="words")
    shown: set[int] = set()
    for column, spelling in candidates.items():
        if not shown.issuperset(splitter.split([spelling]).keys.tolist()):
            parts = word_terms([spelling])
            unspaced = (parts.starts[1:] <= parts.ends[:-1]).any()  # widening would stop inside a word
            phrase = spelling if unspaced else finder.phrase(*parts.keys) or spelling
            shown.update(splitter.split([phrase]).keys.tolist())
            yield column, phrase
