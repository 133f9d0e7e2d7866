"""A network as a method: the words that it reads, its weights as plain arrays, and its explanations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.named.deep.network import EMBEDDING, Architecture, Network
from classmark_engine.categories.named.deep.optimization import train_network
from classmark_engine.categories.named.deep.passages import Table, passages, word_places
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.categories.named.occlusion import explain_by_occlusion, top_weights
from classmark_engine.contract import Arrays, EngineError, Term
from classmark_engine.features.bag import BagOfWords, Lexicon
from classmark_engine.features.fitting import fit_features
from classmark_engine.features.options import WORD_OPTIONS, ViewOptions
from classmark_engine.page import Content
from classmark_engine.text.fields import body

_VECTORS = ("word2vec", "word-vectors")
SUPPORTED_FEATURES = ("words", *_VECTORS, *sorted(WORD_OPTIONS))
_MAX_WORDS = 20_000
_LONG_TEXT = 400  # characters


@dataclass
class DeepMethod:
    """A `Method` that trains a neural network over the words of a text, in their order."""

    architecture: Architecture
    features: tuple[str, ...] = ()
    max_documents: int = 100_000

    def read(
        self, documents: Sequence[Content], features: Sequence[str], stop_words: Sequence[str], truth: Flags
    ) -> tuple[Arrays, Table]:
        if unsupported := [name for name in features if name not in SUPPORTED_FEATURES]:
            raise EngineError(
                f"A deep method reads words in order, so it cannot use `{unsupported[0]}`. "
                f"Choose features from {', '.join(SUPPORTED_FEATURES)}."
            )
        texts = list(map(body, documents))
        if not features and np.median(list(map(len, texts))) > _LONG_TEXT:
            features = ["stop-words"]  # dropping them lets more of a text fit the network's input
        lexicon = ViewOptions(frozenset(features), stop_words, truth).lexicon(texts, "words", _MAX_WORDS)
        vectorizer: Arrays = {"lexicon": lexicon.stored, "vectors": None}
        if set(_VECTORS) & set(features):
            names = [name for name in features if name != "words"]
            fitted, _ = fit_features(texts, names, stop_words=stop_words)
            vectorizer["vectors"] = fitted.transform(BagOfWords(texts, lexicon, lexicon.count(texts)).terms)
        return vectorizer, passages(lexicon, texts, sentences=self.architecture.encoder == "attention")

    def fit(self, vectorizer: Arrays, data: TrainingData) -> Arrays:
        vectors, words = vectorizer["vectors"], Lexicon.load(vectorizer["lexicon"]).width
        sizes = [words, EMBEDDING if vectors is None else vectors.shape[1], data.truth.shape[1]]
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = Network(self.architecture, *sizes)
            if vectors is not None:
                known = vectors.any(axis=1)
                network.embeddings.weight.data[1:][known] = torch.tensor(vectors[known])
            train_network(network, data)
        return {
            "sizes": sizes,
            "weights": {name: array.numpy() for name, array in network.state_dict().items()},
        }

    def load(self, vectorizer: Arrays, model: Arrays) -> "_Loaded":
        network = Network(self.architecture, *model["sizes"])
        network.load_state_dict({name: torch.tensor(array) for name, array in model["weights"].items()})
        lexicon = Lexicon.load(vectorizer["lexicon"])
        return _Loaded(lexicon, network.requires_grad_(False), lexicon.splitter.libraries)


@dataclass
class _Loaded:
    """The `LoadedMethod` of a `DeepMethod`."""

    lexicon: Lexicon
    network: Network
    libraries: tuple[str, ...]

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        return np.asarray(self._run(documents)[0].numpy())

    def explain(self, document: Content, category: int) -> list[Term]:
        if self.network.kind != "attention":
            return explain_by_occlusion(document, lambda texts: self.scores(texts)[:, category])
        [(terms, columns)] = self.lexicon.read([body(document)])
        places = word_places(terms, columns, sentences=True)
        read = places[places >= 0]
        _, firsts, which = np.unique(columns[read], return_index=True, return_inverse=True)
        shares = np.bincount(which, self._run([document])[1].numpy()[places >= 0])
        return top_weights(dict(zip(map(terms.spelling, read[firsts]), shares.tolist(), strict=True)))

    def _run(self, documents: Sequence[Content]) -> tuple[torch.Tensor, torch.Tensor]:
        table = passages(self.lexicon, list(map(body, documents)), sentences=self.network.kind == "attention")
        return self.network(torch.from_numpy(table))  # type: ignore[no-any-return]
