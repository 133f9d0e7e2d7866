"""The topics that the documents hold, each with its words, its documents and its place on a map."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.layout import lay_out_topics
from classmark_engine.arrays import Floats
from classmark_engine.decomposition.scaling import tfidf
from classmark_engine.topics import documents, metrics
from classmark_engine.topics.collection import Collection, count_words
from classmark_engine.topics.export import corpus_files, summary_files, topic_files
from classmark_engine.topics.model import Topic, likeness
from classmark_engine.topics.probabilities import Counting, Way, by_relevance
from classmark_engine.topics.smh_import import read_smh_files

_WORDS_IN_NAME = 3


def run(
    corpus: Corpus,
    *,
    method: str = "nmf",
    count: int = 10,
    words: int = 20,
    probabilities: Way | None = None,
    least: float | None = None,
    relevance: float = 1.0,
    against: Way | None = None,
    like: Sequence[str] = (),
    files: Mapping[str, str] | None = None,
    export: bool = False,
) -> dict[str, Any]:
    least_is_theirs = against is not None and probabilities in (None, "corpus")
    counting = Counting.of(probabilities or "corpus", None if least_is_theirs else least)
    rival = Counting.of(against, least if least_is_theirs else None) if against else None
    count_project = partial(_count_words, corpus)
    collection, found = (
        read_smh_files(files, count_project if corpus.ids else None) if files else (count_project(), None)
    )
    liked = documents.places(collection.ids, like)
    found = found or lookup.find("topics.methods", method).find(collection.sample, count)

    result: dict[str, Any] = {"topics": [], "coherence": None, "diversity": None, "titles": {}}
    result |= {"found": len(found.topics), "notes": collection.notes}
    uses, rows = collection.counts.tocsc(), tfidf(collection.counts)
    # A set of words is counted whole. NMF's and LDA's topics have every word, so only their first ones are.
    set_size = words if found.factors else None
    topics = [
        counting.topic(uses, topic.terms[:set_size]) if probabilities or not found.factors else topic
        for topic in found.topics[: None if export else count]
    ]
    if any(len(topic.terms) for topic in topics[:count]):
        mixes, totals = found.mixes(collection.counts, count), uses.sum(axis=0, dtype=np.float64)
        shown = [by_relevance(topic, totals, relevance).leading(words) for topic in topics[:count]]
        entries = _placed(found.topics[:count], collection, mixes, rows)
        for entry, topic, leading in zip(entries, topics, shown, strict=False):
            entry |= _spelled(leading, collection, uses)
            if rival:
                entry["difference"] = _difference(topic, rival.topic(uses, topic.terms[:set_size]), words)
        result["topics"] = sorted(entries, key=lambda entry: -entry["share"])
        result["coherence"] = round(fmean(entry["coherence"] for entry in entries), 4)
        result["diversity"] = round(metrics.diversity([topic.terms for topic in shown]), 4)
        if liked:
            result["recommendations"] = {
                id_: documents.recommended(collection.ids, mixes, rows, place) for id_, place in liked.items()
            }
        if "ifs" not in (files or {}):  # whose documents are not the project's
            result["titles"] = _titles(corpus, result)
    else:
        result["notes"].append("No words keep together across documents. Add some, or try another method.")
    if len(found.topics) > count:
        result["notes"].append(f"These are {count} of {len(found.topics):,} topics. Raise `count` for more.")
    if export:
        if not (whole := corpus_files(collection.counts)):
            result["notes"].append("The corpus is too large to export, so there is no .corpus or .ifs file.")
        lists = topic_files([topic.leading(set_size) for topic in topics], collection)
        result["files"] = lists | summary_files(result["topics"]) | whole
    return result


def _count_words(corpus: Corpus) -> Collection:
    texts, notes = corpus.texts()
    return count_words(texts, ids=corpus.ids, groups=corpus.groups, stop_words=corpus.stop_words, notes=notes)


def _placed(
    topics: list[Topic], collection: Collection, mixes: Floats, rows: csr_array
) -> list[dict[str, Any]]:
    """Where each topic stands among the documents, their groups and the other topics."""
    scores, shares = likeness(topics, rows), mixes.sum(axis=0) / mixes.sum().clip(1e-12)
    groups = documents.group_shares(collection.groups, mixes)
    return [
        {
            "line": index + 1,
            "documents": documents.related(collection.ids, scores[:, index]),
            "share": round(float(shares[index]), 4),
            "groups": groups[index],
            "x": x,
            "y": y,
        }
        for index, (x, y) in enumerate(lay_out_topics(mixes, rows).round(4).tolist())
    ]


def _titles(corpus: Corpus, result: dict[str, Any]) -> dict[str, str]:
    """Of the documents that the result names, since an id may be a mere hash."""
    named = {id_ for topic in result["topics"] for id_ in topic["documents"]}
    named.update(other["id"] for others in result.get("recommendations", {}).values() for other in others)
    return {id_: corpus.title(row) for row, id_ in enumerate(corpus.ids) if id_ in named}


def _spelled(topic: Topic, collection: Collection, uses: csc_array) -> dict[str, Any]:
    terms, shares = topic
    spellings = [collection.terms[term] for term in terms]
    # Rounded down, so that their sum cannot pass 1.
    rounded = [None] * len(terms) if shares is None else (np.floor(shares * 1e6 + 1e-6) / 1e6).tolist()
    return {
        "name": ", ".join(spellings[:_WORDS_IN_NAME]),
        "words": [{"word": word, "probability": p} for word, p in zip(spellings, rounded, strict=True)],
        "coherence": round(metrics.coherence(uses, terms), 4),
    }


def _difference(one: Topic, other: Topic, words: int) -> dict[str, float] | None:
    if one.probabilities is None or other.probabilities is None:
        return None
    return {
        "jensen_shannon": round(metrics.jensen_shannon(one, other), 4),
        "rank_overlap": round(metrics.rank_overlap(one.terms[:words], other.terms[:words]), 4),
    }
