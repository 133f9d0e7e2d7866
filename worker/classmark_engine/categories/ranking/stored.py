"""The layout of a stored ranker. Models on disk hold these keys, so none is ever renamed."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats, Indices

Items = NDArray[np.int32]
Halves = NDArray[np.float16]


class Index(TypedDict):
    """An inverted index: the postings of each term. Long lists have the heaviest first."""

    bounds: Items  # by term
    postings: Items  # a weight in the upper byte, and an item in the lower three
    steps: Floats  # by term: the unit of its weights
    items: int


class StoredTerms(TypedDict):
    """A vocabulary, and the weight of each of its columns."""

    keys: NDArray[np.uint32]  # of the columns after the first, which is for unknown terms
    weights: Floats


class NameTerms(StoredTerms):
    """One block's vocabulary of the names, and the share that each term has in each name."""

    index: Index


class StoredNames(TypedDict):
    """The names and aliases of all categories."""

    categories: Items  # by name
    blocks: dict[str, NameTerms]


class StoredEmbeddings(TypedDict):
    """What the `accurate` profile adds: embeddings at unit length."""

    encoder: str  # its fingerprint
    rows: Items  # the training documents whose embeddings are kept
    documents: Halves
    names: Halves  # by category
    centroids: Halves  # by category; zeros for one without documents


class Network(TypedDict):
    """A network with one hidden layer, whose inputs are clipped to the range that it was fitted on."""

    lowest: Floats
    highest: Floats
    hidden_weights: Floats
    hidden_biases: Floats
    weights: Floats
    bias: float


class Combiner(TypedDict):
    """Turns the signals for a shortlisted category into a probability."""

    network: Network | None  # None if too few held-out labels were shortlisted to fit one
    linear: Floats  # logistic regression, bias last; for categories without examples, or all if no network


class StoredRanker(TypedDict):
    """A stored ranker. Its vocabularies are stored separately, in the vectorizer under `ranking`."""

    documents: Index  # the training documents by their terms
    label_bounds: Indices  # by training document
    labels: Items
    support: Items  # by category: its training documents
    weights: Index  # the linear models' weights, with the categories and then the branches as items
    biases: Floats
    branches: Items | None  # in a hierarchy, the linear model of each category's top-level ancestor
    names: StoredNames
    embeddings: StoredEmbeddings | None
    combiner: Combiner
    thresholds: Floats | None  # by category, when a document may have several
    parent_threshold: float  # with several labels, for giving a parent when nothing is given
