"""Corpora for analyses to look at."""

from classmark_engine.analyses.corpus import Corpus


def corpus_of(texts, groups=None, stop_words=()):
    return Corpus(list(map(str, range(len(texts)))), texts, groups or [[]] * len(texts), stop_words)


def grouped(stop_words=(), **groups):
    rows = [(text, [group]) for group, texts in groups.items() for text in texts]
    return corpus_of(*zip(*rows, strict=True), stop_words)
