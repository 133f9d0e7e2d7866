"""The `topics` analysis: the documents' topics, each with its words, documents and place on a map."""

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
from classmark_engine.topics.model import Topic, topic_similarity
from classmark_engine.topics.probabilities import Estimation, ProbabilityEstimator, sort_by_relevance
from classmark_engine.topics.smh_import import read_smh_files

_WORDS_IN_NAME = 3


def run(
    corpus: Corpus,
    *,
    method: str = "nmf",
    count: int = 10,
    words: int = 20,
    probabilities: Estimation | None = None,
    least: float | None = None,
    relevance: float = 1.0,
    against: Estimation | None = None,
    like: Sequence[str] = (),
    files: Mapping[str, str] | None = None,
    export: bool = False,
) -> dict[str, Any]:
    """Find topics with `method`, or read them from `files`, and describe the first `count`.

    `probabilities` chooses how word probabilities are estimated, and `against` a second way to compare that
    with. `least` is the threshold of a `ProbabilityEstimator`, and `relevance` the weight in
    `sort_by_relevance`. For each document id in `like`, similar documents are recommended.
    """
    least_is_for_other = against is not None and probabilities in (None, "corpus")
    estimator = ProbabilityEstimator.of(probabilities or "corpus", None if least_is_for_other else least)
    other_estimator = (
        ProbabilityEstimator.of(against, least if least_is_for_other else None) if against else None
    )
    count_project = partial(_count_words, corpus)
    collection, found = (
        read_smh_files(files, count_project if corpus.ids else None) if files else (count_project(), None)
    )
    liked = documents.find_rows(collection.ids, like)
    found = found or lookup.find("topics.methods", method).find(collection.sample, count)

    result: dict[str, Any] = {"topics": [], "coherence": None, "diversity": None, "titles": {}}
    result |= {"found": len(found.topics), "notes": collection.notes}
    counts_by_term, rows = collection.counts.tocsc(), tfidf(collection.counts)
    # NMF and LDA give every word a weight in every topic, so only a topic's first `words` words are used. The
    # other methods give short lists, which are used whole.
    set_size = words if found.factors else None
    topics = [
        estimator.topic(counts_by_term, topic.terms[:set_size])
        if probabilities or not found.factors
        else topic
        for topic in found.topics[: None if export else count]
    ]
    if any(len(topic.terms) for topic in topics[:count]):
        mixes, totals = found.mixes(collection.counts, count), counts_by_term.sum(axis=0, dtype=np.float64)
        shown = [sort_by_relevance(topic, totals, relevance).leading(words) for topic in topics[:count]]
        entries = _describe_documents(found.topics[:count], collection, mixes, rows)
        for entry, topic, leading in zip(entries, topics, shown, strict=False):
            entry |= _describe_words(leading, collection, counts_by_term)
            if other_estimator:
                entry["difference"] = _difference(
                    topic, other_estimator.topic(counts_by_term, topic.terms[:set_size]), words
                )
        result["topics"] = sorted(entries, key=lambda entry: -entry["share"])
        result["coherence"] = round(fmean(entry["coherence"] for entry in entries), 4)
        result["diversity"] = round(metrics.diversity([topic.terms for topic in shown]), 4)
        if liked:
            result["recommendations"] = {
                id_: documents.recommend(collection.ids, mixes, rows, place) for id_, place in liked.items()
            }
        if "ifs" not in (files or {}):  # an .ifs file's documents are not the project's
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


def _describe_documents(
    topics: list[Topic], collection: Collection, mixes: Floats, rows: csr_array
) -> list[dict[str, Any]]:
    """Return each topic's top documents, its shares of the corpus and the groups, and its map point."""
    scores, shares = topic_similarity(topics, rows), mixes.sum(axis=0) / mixes.sum().clip(1e-12)
    groups = documents.group_shares(collection.groups, mixes)
    return [
        {
            "line": index + 1,
            "documents": documents.top_documents(collection.ids, scores[:, index]),
            "share": round(float(shares[index]), 4),
            "groups": groups[index],
            "x": x,
            "y": y,
        }
        for index, (x, y) in enumerate(lay_out_topics(mixes, rows).round(4).tolist())
    ]


def _titles(corpus: Corpus, result: dict[str, Any]) -> dict[str, str]:
    """Return the titles of the documents that the result names, since an id may be a mere hash."""
    named = {id_ for topic in result["topics"] for id_ in topic["documents"]}
    named.update(other["id"] for others in result.get("recommendations", {}).values() for other in others)
    return {id_: corpus.title(row) for row, id_ in enumerate(corpus.ids) if id_ in named}


def _describe_words(topic: Topic, collection: Collection, counts_by_term: csc_array) -> dict[str, Any]:
    """Return a topic's name, its words with their probabilities, and its coherence."""
    terms, shares = topic
    spellings = [collection.terms[term] for term in terms]
    # Rounded down, so that their sum cannot pass 1.
    rounded = [None] * len(terms) if shares is None else (np.floor(shares * 1e6 + 1e-6) / 1e6).tolist()
    return {
        "name": ", ".join(spellings[:_WORDS_IN_NAME]),
        "words": [{"word": word, "probability": p} for word, p in zip(spellings, rounded, strict=True)],
        "coherence": round(metrics.coherence(counts_by_term, terms), 4),
    }


def _difference(one: Topic, other: Topic, words: int) -> dict[str, float] | None:
    """Compare two estimates of a topic's word probabilities. Return None if either has no probabilities."""
    if one.probabilities is None or other.probabilities is None:
        return None
    return {
        "jensen_shannon": round(metrics.jensen_shannon(one, other), 4),
        "rank_overlap": round(metrics.rank_overlap(one.terms[:words], other.terms[:words]), 4),
    }
