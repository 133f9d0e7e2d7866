"""The classifiers that classmark's engine is compared with, each with `fit` and `predict`."""

import importlib.util
import re
import tempfile

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

HAS_FASTTEXT = importlib.util.find_spec("fasttext") is not None


def scikit_learn_pipeline(*, unspaced=False, multi_label=False):
    """Return TF-IDF with a linear SVM, over words or, in a script without spaces, characters."""
    terms = {"analyzer": "char", "ngram_range": (1, 3)} if unspaced else {}
    model = OneVsRestClassifier(LinearSVC()) if multi_label else LinearSVC()
    return make_pipeline(TfidfVectorizer(sublinear_tf=True, **terms), model)


class FastText:
    """fastText with 25 epochs and bigrams on one thread, including the text preparation that it needs."""

    def __init__(self, *, unspaced=False, multi_label=False):
        self._token = re.compile(r"\w" if unspaced else r"\w+")
        self._multi_label = multi_label

    def fit(self, texts, labels):
        import fasttext

        if self._multi_label:
            self._classes, rows = np.arange(labels.shape[1]), list(map(np.flatnonzero, labels))
        else:
            self._classes, numbers = np.unique(labels, return_inverse=True)
            rows = numbers[:, None]
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for line, row in zip(self._prepare(texts), rows, strict=True):
                print(*(f"__label__{number}" for number in row), line, file=file)
            file.flush()
            loss = "ova" if self._multi_label else "softmax"
            self._model = fasttext.train_supervised(
                file.name, epoch=25, lr=0.5, wordNgrams=2, loss=loss, thread=1, verbose=0
            )
        return self

    def predict(self, texts):
        choice = {"k": -1, "threshold": 0.5} if self._multi_label else {}
        found, _ = self._model.predict(self._prepare(texts), **choice)
        rows = [[int(label.removeprefix("__label__")) for label in row] for row in found]
        if self._multi_label:
            return np.array([np.isin(self._classes, row) for row in rows], int)
        return self._classes[[row[0] for row in rows]]

    def save(self, folder):
        self._model.save_model(f"{folder}/model.bin")
        np.save(f"{folder}/classes.npy", self._classes)

    @classmethod
    def load(cls, folder):
        import fasttext

        loaded = cls()
        loaded._model = fasttext.load_model(f"{folder}/model.bin")
        loaded._classes = np.load(f"{folder}/classes.npy")
        return loaded

    def _prepare(self, texts):
        return [" ".join(self._token.findall(text.lower())) for text in texts]


def rivals(**options):
    """Return the peers by name. fastText is among them if `fasttext-numpy2` is installed."""
    found = {"scikit-learn": scikit_learn_pipeline(**options)}
    return found | {"fastText": FastText(**options)} if HAS_FASTTEXT else found
