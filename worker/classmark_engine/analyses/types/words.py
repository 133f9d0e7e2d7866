"""The `words` analysis: word frequencies, a contrast of two groups, co-occurrences and text measures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classmark_engine.analyses import cooccurrence
from classmark_engine.analyses.association import chi_squared
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.layout import lay_out_graph
from classmark_engine.arrays import Floats, top_positive
from classmark_engine.contract import EngineError
from classmark_engine.features.bag import BagOfWords, count_terms
from classmark_engine.features.views import measures
from classmark_engine.text.boilerplate import remove_boilerplate
from classmark_engine.text.fields import body
from classmark_engine.text.idf import column_document_frequency

_MAX_WORDS = 500_000
_SPACED_RANKS = 60
_RATE_BASE = 10_000
_NAMED_GROUPS = 10


def run(
    corpus: Corpus, count: int = 30, between: Sequence[str] | None = None, word: str | None = None
) -> dict[str, Any]:
    """Return lists of `count` words. `between` names the groups to contrast, and `word` one to correlate."""
    groups, (texts, notes) = corpus.members(), corpus.texts()
    contrasted = {name: groups[name] for name in _contrasted_groups(list(groups), between)}
    counted = measures.View.measure(texts)
    measured = measures.View.measure(list(map(body, corpus.documents))) if notes else counted
    bag = count_terms(texts, stop_words=corpus.stop_words, min_documents=1, max_terms=_MAX_WORDS)
    if not bag.counts.nnz:
        raise EngineError("The documents hold only stop words and numbers. Add documents with more text.")
    return {
        **_frequencies(
            count_terms(texts, keep_stop_words=True, min_documents=1, max_terms=_MAX_WORDS), count
        ),
        "commonest": _commonest(bag, count),
        "contrast": _contrast(bag, contrasted, counted[:, measures.MEASURES.index("words")], count),
        **_cooccurrences(count_terms(remove_boilerplate(texts), stop_words=corpus.stop_words), count, word),
        "measures": {
            name: dict(
                zip(measures.MEASURES, _rounded(measured[rows].mean(axis=0, dtype=float)), strict=True)
            )
            for name, rows in (groups or {"all": list(range(len(texts)))}).items()
        },
        "notes": notes,
    }


def _contrasted_groups(groups: list[str], between: Sequence[str] | None) -> Sequence[str]:
    if between and len(set(between) & set(groups)) != 2:
        largest = ", ".join(groups[:_NAMED_GROUPS])
        offer = f"The largest are {largest}." if groups else "These documents have none."
        raise EngineError(f"`between` must name two different categories or clusters. {offer}")
    return between or groups[:2]


def _frequencies(bag: BagOfWords, count: int) -> dict[str, Any]:
    """Return word frequencies by rank, and the line of Zipf's law: log frequency against log rank.

    The line is fitted to ranks with evenly spaced logarithms, so that the many rare words do not decide it.
    """
    totals = bag.counts.sum(axis=0, dtype=np.float64)
    columns = top_positive(totals, len(totals))
    spaced = np.unique(np.geomspace(1, len(columns), _SPACED_RANKS).round().astype(int))
    ranks = np.union1d(spaced, np.arange(min(count, len(columns))) + 1)
    listed = zip(bag.names(columns[ranks - 1]), ranks.tolist(), totals[columns[ranks - 1]], strict=True)
    zipf = None
    if len(spaced) > 1:
        slope, intercept = _rounded(np.polyfit(np.log10(spaced), np.log10(totals[columns[spaced - 1]]), 1))
        zipf = {"slope": slope, "intercept": intercept}
    return {
        "frequencies": [{"word": word, "rank": rank, "count": int(uses)} for word, rank, uses in listed],
        "zipf": zipf,
    }


def _commonest(bag: BagOfWords, count: int) -> list[dict[str, Any]]:
    totals = bag.counts.sum(axis=0, dtype=np.float64)
    columns = top_positive(totals, count)
    listed = zip(bag.names(columns), totals[columns], strict=True)
    return [{"word": word, "count": int(uses)} for word, uses in listed]


def _contrast(
    bag: BagOfWords, contrasted: dict[str, list[int]], lengths: Floats, count: int
) -> dict[str, Any] | None:
    """Return the `count` words that most set two groups apart, half for each, or None without two groups.

    Each word comes with its uses per 10,000 words in either group; `lengths` has each document's number of
    words. The words are chosen by document frequency, so that no long document decides.
    """
    if len(contrasted) < 2:
        return None
    first, second = sides = [bag.counts[rows] for rows in contrasted.values()]
    total = first.shape[0] + second.shape[0]
    scores = chi_squared(
        column_document_frequency(first),
        first.shape[0],
        column_document_frequency(first) + column_document_frequency(second),
        total,
    )
    columns = np.concatenate([top_positive(scores, count - count // 2), top_positive(-scores, count // 2)])
    columns = columns[top_positive(np.abs(scores[columns]), count)]
    uses = np.transpose([side.sum(axis=0, dtype=np.float64)[columns] for side in sides])
    rates = _RATE_BASE * uses / [max(lengths[rows].sum(dtype=float), 1) for rows in contrasted.values()]
    listed = zip(bag.names(columns), _rounded(rates), strict=True)
    return {"groups": list(contrasted), "words": [{"word": word, "rates": pair} for word, pair in listed]}


def _cooccurrences(bag: BagOfWords, count: int, word: str | None) -> dict[str, Any]:
    """Return the most correlated words, and the graph of the commonest bigrams."""
    followers = cooccurrence.bigrams(bag)
    edges = cooccurrence.top_pairs(followers, count)
    pairs = (
        cooccurrence.correlations_of(word, bag, count)
        if word
        else cooccurrence.correlations(bag, followers, 2 * count)
    )
    columns = sorted({column for *both, _ in edges + pairs for column in both})
    name = dict(zip(columns, bag.names(columns), strict=True))
    pairs = [pair for pair in pairs if word or not _are_inflections(name[pair[0]], name[pair[1]])][:count]
    nodes = list(dict.fromkeys(column for *both, _ in edges for column in both))
    places = _rounded(
        lay_out_graph(len(nodes), [(nodes.index(one), nodes.index(other)) for one, other, _ in edges])
    )
    return {
        "correlations": [{"words": [name[a], name[b]], "correlation": round(phi, 4)} for a, b, phi in pairs],
        "bigrams": {
            "nodes": [
                {"word": name[node], "x": x, "y": y} for node, (x, y) in zip(nodes, places, strict=True)
            ],
            "edges": [{"words": [name[a], name[b]], "count": uses} for a, b, uses in edges],
        },
    }


def _are_inflections(*words: str) -> bool:
    """Return whether two words are forms of one, as "film" and "films", or "Tory" and "Tories"."""
    short, long = sorted(map(str.casefold, words), key=len)
    stem = short.removesuffix("y").removesuffix("e")
    return long == f"{short}s" or (3 < len(short) < len(long) and long.startswith(stem))


def _rounded(values: Any) -> Any:
    return np.round(values, 4).tolist()
