"""The layout of a stored category model: dictionaries of arrays and plain values.

Models on disk hold these keys, so none is ever renamed. A change of meaning needs a new `LAYOUT_VERSION`.
"""

from typing import Any, NotRequired, TypedDict, cast, final

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.ranking.stored import StoredRanker
from classmark_engine.categories.report import CoveragePoint
from classmark_engine.contract import Arrays

LAYOUT_VERSION = 3
"""A model without a `layout` key has layout 1. `load_model` reads every layout."""

MORE_LIKELY_THAN_NOT = 0.5
MAX_MARGIN = 0.1
"""The largest safety margin above one half that a label needs. It applies when held-out answers are few."""

WEIGHT_STEP = 1 / 2048
"""Weights are stored as 16-bit multiples of this, because memory bandwidth limits the speed of serving."""


class Curve(TypedDict):
    """Maps raw scores to probabilities."""

    slopes: Floats  # by category
    offsets: Floats
    # With one label, a document's logits are divided by the spread of its raw scores raised to this power.
    # With several, if its best raw score is negative, all are raised by this share of its distance from 0.
    damping: float


class RareDetector(TypedDict):
    """Flags documents that may belong to a rare category, although another category is likelier.

    It rescales the raw scores in favour of rare categories. If a rare one then comes first, and is not the
    best guess, the answer is unsure.
    """

    slopes: Floats
    offsets: Floats
    categories: Flags  # the rare ones


class Calibration(Curve):
    """Maps raw scores to probabilities, and holds each label's threshold."""

    thresholds: Floats | None  # by category, when a document may have several
    floor: float  # a document whose best raw score is lower is unfamiliar, so its answer is unsure
    rare: RareDetector | None


class Cascade(TypedDict):
    """When to ask the sentence encoder, and how to blend its scores with those of the terms."""

    below: float  # it is asked about documents whose confidence is lower
    share: float  # its weight in the blend
    calibration: Calibration  # of the blend


class DecisionRule(TypedDict):
    """Everything that takes a head's raw scores to predictions."""

    calibration: Calibration
    consultation: Cascade | None


class BlockWeights(TypedDict):
    """The linear model's weights for one block of features."""

    term_weights: Floats  # by column
    weights: NDArray[np.int16]  # terms x categories, flattened, then one SIMD register of padding


@final
class LinearHead(TypedDict):
    """A head of the default linear model, for documents that have most of its `fields`."""

    fields: list[str]
    blocks: dict[str, BlockWeights]
    biases: Floats
    judge: DecisionRule


class MethodModel(TypedDict):
    """A named method's fitted model. Its own score becomes a raw one as (score - middle) / reach."""

    method: str
    learnt: dict[str, Any] | None  # the method's own arrays; None if there was nothing to tell apart
    categories: Indices  # those that it scores
    constants: Floats  # raw scores for the others, which had every example or none
    middle: float
    reach: float


@final
class MethodHead(TypedDict):
    """A head of a named method."""

    fields: list[str]
    named: MethodModel
    judge: DecisionRule


StoredHead = LinearHead | MethodHead


class Languages(TypedDict):
    """The languages, as ISO 639-1 codes, that decide which documents an embedding model answers."""

    encoded: list[str]  # those that the encoder was trained on
    examples: list[str]  # those of the training's documents, the commonest first
    calibration: Calibration | None  # for languages that the encoder has and the examples lack, if answered


class EmbeddingModel(TypedDict):
    """Scores a document by how near its embedding lies to some landmark embeddings."""

    encoder: str  # its fingerprint
    landmarks: Floats
    sharpness: float  # of the Gaussian kernel
    weights: Floats  # landmark by category
    gibberish: Floats | None  # the embedding of random letters; only in a model of layout 1 with few labels
    names: NotRequired[Floats]  # category by dimension; an embedding's product with them adds to its scores
    languages: NotRequired[Languages]  # without it, every document is treated alike


class PrototypeWeights(TypedDict):
    """The weight of each kind of score in the sum that a prototype model passes to its softmax."""

    names: float
    spread_power: float  # `names` is multiplied by the spread of a document's similarities to this power
    adapted: float
    shares: float  # of the adapted prototypes' `log_shares`
    terms: float  # of the head's log probabilities


class Reliability(TypedDict):
    """The coefficients for the log odds that a prototype model's answer for a document is reliable."""

    offsets: Floats  # by the document's best category
    by_length: float
    by_similarity: float  # to that category's name
    even_share: float  # the probability that every category gets when they are not reliable


class Branches(TypedDict):
    """Sharpens a prototype model's probabilities at the top level of a hierarchy."""

    of_category: Indices  # the number of each category's top-level branch
    power: float


class AdaptedPrototypes(TypedDict):
    """Prototypes that were moved towards a project's unlabelled documents."""

    centre: Floats  # the mean embedding, which is subtracted from each document's
    prototypes: Floats
    log_shares: Floats  # of the categories among those documents


class PrototypeModel(TypedDict):
    """Scores a document by its embedding's similarity to one prototype for each category."""

    encoder: str  # its fingerprint
    languages: list[str]  # those that the encoder was trained on, if known
    names: Floats  # category by dimension; from names, descriptions and any labelled documents
    adapted: AdaptedPrototypes | None
    filler: Floats  # the embeddings of texts that have no topic
    weights: PrototypeWeights
    branches: Branches | None
    reliability: Reliability
    multi_label: bool


class MetadataEncoding(TypedDict):
    """How metadata becomes features."""

    bin_edges: dict[str, list[float]]  # for each key that is read, the bounds between ranges of its numbers
    hashes: NDArray[np.uint64]  # of the features, ascending


class MetadataModel(TypedDict):
    """Adds the evidence of a document's metadata to the log odds that its text gave."""

    encoding: MetadataEncoding
    text_weight: float
    weights: Floats  # feature by category
    thresholds: Floats | None  # by category, when a document may have several


class StoredClassifier(TypedDict):
    """A flat classifier. Its vocabularies and features are stored separately, in the vectorizer."""

    heads: list[StoredHead]  # the first reads only the body; a second reads a page's fields too
    meaning: EmbeddingModel | None
    metadata: MetadataModel | None
    prototypes: NotRequired[PrototypeModel]  # with few labels; there is then one head at most
    ranker: NotRequired[StoredRanker]  # with many categories; there are then no heads and no upper levels


class StoredLevel(TypedDict):
    """The classifier of one upper level of a hierarchy. Its vectorizer is in the model's, under `levels`."""

    level: int  # 1 is the top
    classifier: StoredClassifier
    thresholds: Floats | None  # with several labels, for giving a parent when nothing below it is given


class StoredRule(TypedDict):
    """One item of the `rules` setting."""

    conditions: dict[str, str | bool | int | float]
    then: str


class Model(StoredClassifier):
    """A whole category model: the classifier of its categories, and all that goes with it."""

    layout: int
    categories: list[str]
    stop_words: list[str]  # to take out of every document
    levels: list[StoredLevel] | None  # from the top; None unless the labels are paths in a hierarchy
    sharpness: float  # the exponent for `hierarchy.combine_levels`; used only with levels and one label
    rules: list[StoredRule]
    category_ids: dict[str, str]  # by label
    multi_label: bool
    novelty_limit: float  # a document with this share of unknown words is unsure
    min_probability: float  # that a label must exceed to be given, besides any threshold of its own
    coverage: list[CoveragePoint] | None  # None if precision was not measured label by label
    prior_ratios: Floats | None  # each category's live share over its training share, if estimated


def load_model(stored: Arrays) -> Model:
    """Return a stored model of any layout in the current one, with read-only arrays."""
    model = cast(Model, read_only(stored))
    if "layout" not in stored:
        _upgrade_layout_1(model)
    if stored.get("layout", 1) < 3:  # its labels stay flat, even those that look like paths
        model.update({"metadata": None, "levels": None, "sharpness": 1.0, "rules": [], "category_ids": {}})
    return model


def _upgrade_layout_1(model: Model) -> None:
    """Give a model of layout 1 the current meaning of `ok`, as far as what it stored allows."""
    model["layout"], model["prior_ratios"] = LAYOUT_VERSION, None
    model["multi_label"] = model["heads"][0]["judge"]["calibration"]["thresholds"] is not None
    model["min_probability"] = 0.0 if model["multi_label"] else MORE_LIKELY_THAN_NOT + MAX_MARGIN
    for head in model["heads"]:
        cascade = head["judge"]["consultation"]
        for calibration in [head["judge"]["calibration"], *([cascade["calibration"]] if cascade else [])]:
            if (thresholds := calibration["thresholds"]) is not None:
                # Layout 1 did not check thresholds below one half for precision, and its coverage curve
                # measured whole sets of labels instead of single ones.
                calibration["thresholds"] = thresholds.clip(MORE_LIKELY_THAN_NOT)
                calibration["damping"], model["coverage"] = 0.0, None
            if evened := calibration["rare"]:
                # In layout 1 the main curve favoured rare categories, so it becomes the detector. `rare` held
                # a curve for equally common categories, whose slopes are reused. The rare categories' plain
                # offsets were not stored, so they are estimated from the fact that all offsets summed to 0.
                rare, favouring = evened["categories"], calibration["offsets"]
                calibration["rare"] = RareDetector(
                    slopes=calibration["slopes"], offsets=favouring, categories=rare
                )
                calibration["slopes"] = evened["slopes"]
                calibration["offsets"] = np.where(
                    rare, -favouring[~rare].sum() / rare.sum(dtype=np.float32), favouring
                )


def read_only(stored: Any) -> Any:
    """Copy nested containers, with each array replaced by a plain read-only view.

    Memory maps are slow to index, and Numba would compile its kernels again for writable arrays.
    """
    if isinstance(stored, dict):
        return {name: read_only(value) for name, value in stored.items()}
    if isinstance(stored, list):
        return list(map(read_only, stored))
    if isinstance(stored, np.ndarray):
        stored = stored.view(np.ndarray)
        stored.flags.writeable = False
    return stored
