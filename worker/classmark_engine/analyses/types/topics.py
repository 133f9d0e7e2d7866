"""The topics that the documents hold, each with its words, its documents and its place on a map."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.topics import documents, measures, writing
from classmark_engine.topics.collection import Collection, collect
from classmark_engine.topics.found import Topic, likeness
from classmark_engine.topics.probabilities import Counting, Way, by_relevance
from classmark_engine.topics.reading import read_files
from classmark_engine.topics.weights import weighted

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
    collection, found = read_files(files, corpus) if files else (collect(corpus), None)
    liked = documents.places(collection.ids, like)
    found = found or lookup.find("topics.methods", method).find(collection.sample, count)
    if not any(len(topic.terms) for topic in found.topics[:count]):
        note = "No words keep together from one document to the next. Add documents, or try another method."
        return {"topics": [], "found": 0, "coherence": None, "diversity": None, "notes": [note]}

    uses, rows = collection.counts.tocsc(), weighted(collection.counts)
    totals = uses.sum(axis=0, dtype=np.float64)
    mixes, scores = found.mixes(collection.counts, count), likeness(found.topics[:count], rows)
    shares = mixes.sum(axis=0) / mixes.sum().clip(1e-12)
    groups, points = documents.group_shares(collection.groups, mixes), measures.layout(mixes, rows)
    topics = [
        counting.topic(uses, topic.terms[:words] if found.factors else topic.terms)
        if probabilities or not found.factors
        else topic
        for topic in found.topics[: None if export else count]
    ]
    described, leading = [], []
    for index in np.argsort(-shares, kind="stable").tolist():
        topic = by_relevance(topics[index], totals, relevance)
        leading.append(topic.terms[:words])
        entry = _spelled(topic, collection, words) | {
            "line": index + 1,
            "documents": documents.related(collection.ids, scores[:, index]),
            "coherence": round(measures.coherence(uses, leading[-1]), 4),
            "share": round(shares.item(index), 4),
            "groups": groups[index],
            "x": round(points.item(index, 0), 4),
            "y": round(points.item(index, 1), 4),
        }
        if rival:
            terms = topics[index].terms[: words if found.factors else None]
            entry["difference"] = _difference(topics[index], rival.topic(uses, terms), words)
        described.append(entry)

    result: dict[str, Any] = {
        "topics": described,
        "found": len(found.topics),
        "coherence": round(fmean(entry["coherence"] for entry in described), 4),
        "diversity": round(measures.diversity(leading), 4),
        "notes": collection.notes,
    }
    if len(found.topics) > count:
        result["notes"].append(f"These are {count} of {len(found.topics):,} topics. Raise `count` for more.")
    if liked:
        result["recommendations"] = {
            id_: documents.recommended(collection.ids, mixes, rows, place) for id_, place in liked.items()
        }
    if export:
        kept = [topic.leading(words) for topic in topics] if found.factors else topics
        if not (whole := writing.corpus_files(collection.counts)):
            result["notes"].append("The corpus is too large to export, so there is no .corpus or .ifs file.")
        result["files"] = writing.topic_files(kept, collection) | writing.summaries(described) | whole
    return result


def _spelled(topic: Topic, collection: Collection, words: int) -> dict[str, Any]:
    terms, shares = topic.leading(words)
    spellings = [collection.terms[term] for term in terms]
    # Rounded down, so that their sum cannot pass 1.
    rounded = [None] * len(terms) if shares is None else (np.floor(shares * 1e6 + 1e-6) / 1e6).tolist()
    return {
        "name": ", ".join(spellings[:_WORDS_IN_NAME]),
        "words": [{"word": word, "probability": p} for word, p in zip(spellings, rounded, strict=True)],
    }


def _difference(one: Topic, other: Topic, words: int) -> dict[str, float] | None:
    if one.probabilities is None or other.probabilities is None:
        return None
    return {
        "jensen_shannon": round(measures.jensen_shannon(one, other), 4),
        "rank_overlap": round(measures.rank_overlap(one.terms[:words], other.terms[:words]), 4),
    }
