"""The names that `method` and `features` take. The engine has the code for each, under the same name."""

import importlib.util
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from classmark.errors import Invalid


class Entry(NamedTuple):
    """A method or a feature: what it does, and the optional extra that it needs."""

    summary: str
    extra: str | None = None


EXTRAS = {  # the modules that each installs
    "boosting": ["lightgbm"],
    "deep": ["torch"],
    "entities": ["torch", "safetensors"],
    "grammar": ["textblob"],
    "word2vec": ["gensim"],
}

METHODS = {
    "categories": {
        "importance": Entry("The nearest category by its terms' importance factors"),
        "naive-bayes": Entry("Naive Bayes"),
        "logistic": Entry("Logistic regression"),
        "svm": Entry("A linear support vector machine"),
        "random-forest": Entry("A random forest"),
        "boosting": Entry("Gradient-boosted trees, by LightGBM", "boosting"),
        "mlp": Entry("A neural network with one hidden layer"),
        "cnn": Entry("Convolutions over word embeddings", "deep"),
        "lstm": Entry("An LSTM over word embeddings", "deep"),
        "bi-lstm": Entry("An LSTM that reads in both directions", "deep"),
        "gru": Entry("A GRU over word embeddings", "deep"),
        "bi-gru": Entry("A GRU that reads in both directions", "deep"),
        "rcnn": Entry("Each word between its recurrent contexts, pooled", "deep"),
        "attention": Entry("GRUs with attention to words and to sentences", "deep"),
    },
    "clusters": {
        "kmeans": Entry("Spherical k-means"),
        "single-link": Entry("Merges groups by their closest members"),
        "complete-link": Entry("Merges groups by their farthest members"),
        "average-link": Entry("Merges groups by the mean distance between their members"),
        "group-average": Entry("Merges groups by the mean distance within the merged group"),
        "ward": Entry("Merges the groups that add the least variance"),
        "density": Entry("Dense regions, by HDBSCAN"),
        "lda": Entry("Each document's dominant LDA topic"),
        "nmf": Entry("Each document's dominant NMF topic"),
    },
    "topics": {
        "nmf": Entry("Non-negative matrix factorization"),
        "lda": Entry("Latent Dirichlet allocation"),
        "svd": Entry("The strongest terms at each end of each singular vector"),
        "minhash": Entry("Sampled Min-Hashing, which finds the number of topics itself"),
    },
}

FEATURES = {
    "views": {  # any number; their columns are concatenated
        "words": Entry("Words"),
        "word-ngrams": Entry("Words and pairs of words"),
        "char-ngrams": Entry("Runs of two to five characters"),
        "lsa": Entry("A truncated SVD of the words"),
        "lda": Entry("Topic proportions"),
        "word-vectors": Entry("Averaged word vectors, from an SVD of the words' neighbours"),
        "word2vec": Entry("Averaged word2vec vectors; the deep methods' first embeddings", "word2vec"),
        "measures": Entry("Length, word density, punctuation and capitals"),
        "parts-of-speech": Entry("Counts of nouns, verbs and so on, in English", "grammar"),
        "entities": Entry("People, places and organisations, in English", "entities"),
    },
    "weightings": {  # at most one
        "counts": Entry("How often a term is used"),
        "tfidf": Entry("(1 + ln count) × smoothed idf, scaled to unit length"),
        "plain": Entry("count / length × ln(N / df)"),
        "augmented": Entry("(0.5 + 0.5 × count / largest count) × ln((1 + N) / df)"),
        "icf": Entry("tf × ln(categories / categories that use the term)"),
        "importance": Entry("tf × the term's highest importance factor in any category"),
    },
    "options": {
        "stop-words": Entry("Leave out each language's stop words, besides those in `stop_words`"),
        "stems": Entry("Join spellings under their Snowball stem"),
        "porter": Entry("Join English spellings under their Porter stem"),
        "hashed": Entry("Hash terms to a fixed number of columns, and keep no vocabulary"),
        "topic-terms": Entry("Give the leading terms of each topic more weight"),
    },
}
ALL_FEATURES = {name: entry for entries in FEATURES.values() for name, entry in entries.items()}
_NEED_LABELS = ("icf", "importance")
# Which features go together. The engine checks this too, but by then the setting would be stored, and would
# fail every training until it was changed.
_WEIGHTINGS = tuple(FEATURES["weightings"])
_WORD_OPTIONS = ("stop-words", "stems", "porter")
_DEEP_FEATURES = {"words", "word2vec", "word-vectors", *_WORD_OPTIONS}
# For each view, the weightings and options that have an effect on it.
_CHANGED_BY = {
    **dict.fromkeys(["words", "word-ngrams"], (*_WEIGHTINGS, *FEATURES["options"])),
    **dict.fromkeys(["char-ngrams", "entities"], (*_WEIGHTINGS, "hashed")),
    **dict.fromkeys(["lsa", "word-vectors", "word2vec"], (*_WEIGHTINGS, *_WORD_OPTIONS, "topic-terms")),
    "lda": _WORD_OPTIONS,
}


def installed(entry: Entry) -> bool:
    """Whether the extra that an entry needs is installed."""
    return all(map(importlib.util.find_spec, EXTRAS.get(entry.extra or "", [])))


def install_command(extra: str) -> str:
    """The command that installs an extra."""
    return f'pip install ".[{extra}]"'


def check(code: str, kind: str, method: str | None, features: Iterable[str] = ()) -> None:
    """Raise `Invalid` if the method or features are unknown, do not go together, or need a missing extra.

    `code` is the error code to raise, except for a missing extra, and `kind` is a key of `METHODS`.
    """
    features = list(features)
    if method is not None:
        _require(code, f"method for {kind}", method, METHODS[kind], "method")
    for name in features:
        _require(code, "feature", name, ALL_FEATURES, "features")
        if name in _NEED_LABELS and kind != "categories":
            raise Invalid(
                code, f"`{name}` weighs terms by their categories, so it cannot serve {kind}.", "features"
            )
    for rivals in (_WEIGHTINGS, ("stems", "porter")):
        if len(chosen := sorted({name for name in features if name in rivals})) > 1:
            raise Invalid(code, f"Choose one of {' and '.join(chosen)}.", "features")
    if method and METHODS[kind][method].extra == "deep" and (unread := set(features) - _DEEP_FEATURES):
        choices = ", ".join(sorted(_DEEP_FEATURES))
        raise Invalid(
            code, f"`{method}` cannot use `{min(unread)}`. Choose features from {choices}.", "features"
        )
    views = [name for name in features if name in FEATURES["views"]] or ["words"]
    if idle := set(features).difference(views, *(_CHANGED_BY.get(view, ()) for view in views)):
        raise Invalid(
            code,
            f"`{min(idle)}` has no effect on {' or '.join(views)}. Leave it out, or add `words`.",
            "features",
        )


def _require(code: str, what: str, name: str, entries: Mapping[str, Entry], field: str) -> None:
    if name not in entries:
        raise Invalid(code, f"{name!r} is no {what}. Choose from {', '.join(entries)}.", field)
    if (extra := entries[name].extra) and not installed(entries[name]):
        raise Invalid(
            "missing_extra",
            f"`{name}` needs the `{extra}` extra. "
            f"In classmark's source folder, run: {install_command(extra)}",
            field,
        )
