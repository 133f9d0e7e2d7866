"""Checks a model from a file before it is used.

NumPy and PyTorch check their own indices. The compiled kernels, SciPy's sparse matrices and LightGBM do not,
so every shape and index that reaches one of those is checked here.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from classmark_engine.categories.hierarchy import Level
from classmark_engine.categories.linear.blocks import BLOCKS
from classmark_engine.categories.report import CategoryReport, CoveragePoint
from classmark_engine.categories.stored import LAYOUT_VERSION, StoredRule, load_model
from classmark_engine.clusters.groups import NO_GROUP
from classmark_engine.clusters.space import AXES
from classmark_engine.compiled import LANES
from classmark_engine.contract import Arrays, ClusterReport
from classmark_engine.encoder.model import is_built_in
from classmark_engine.encoder.sources import Source
from classmark_engine.model_file.archive import Manifest, ModelFile, ModelFileError, reporting_damage
from classmark_engine.model_file.boosters import rewrite_booster
from classmark_engine.model_file.scorers import installed_version
from classmark_engine.text.tokenizer import FEATURE_VERSION
from classmark_engine.text.vocabulary import slots_for

_MAX_PROBES = 500  # the longest run of full slots allowed in a hash table; a normal one has some dozens
_MAX_WEIGHT = 1000
_MAX_STOP_WORDS = 100_000


def check_model(contents: ModelFile, allowed_encoder: str | None) -> None:
    """Raise `ModelFileError` unless the model is safe to score with. LightGBM's texts are rewritten in place.

    Besides the built-in encoders, the model may use only `allowed_encoder`.
    """
    manifest, vectorizer, model = contents
    with reporting_damage():
        _check_versions(manifest, model)
        for key, value in _walk([vectorizer, model]):
            if key == "encoder" and isinstance(value, str):
                _check_encoder(value, allowed_encoder)
            elif isinstance(value, np.ndarray | np.generic | float):
                _require(not np.isnan(value).any(), f"`{key}` holds NaN")
        if manifest.kind == "clusters":
            msgspec.convert({"advice": None} | manifest.report, ClusterReport)
            _check_clusters(vectorizer, model)
        else:
            msgspec.convert({"live_mix": None} | manifest.report, CategoryReport)
            _check_categories(vectorizer, model)


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _require_array(array: Any, dtype: type, shape: tuple[int, ...], name: str) -> None:
    fits = isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape
    _require(fits and array.flags.c_contiguous, f"{name} have the wrong shape or type")


def _walk(value: Any, key: Any = None) -> Iterator[tuple[Any, Any]]:
    """Yield each value in nested containers, with the key that it is under."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _walk(item, name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _walk(item, key)
    else:
        yield key, value


def _check_versions(manifest: Manifest, model: Arrays) -> None:
    if manifest.feature_version != FEATURE_VERSION or model.get("layout", 1) > LAYOUT_VERSION:
        raise ModelFileError(
            "Its model was trained by a classmark that reads texts or stores weights in another way. "
            "Run the same version on both sides, then train and export it again."
        )
    for name, needed in manifest.formats.items():
        if (found := installed_version(name)) != needed:
            raise ModelFileError(f"It needs {name} {needed}, and this machine has {found or 'none'}.")


def _check_encoder(fingerprint: str, allowed: str | None) -> None:
    """Refuse an encoder that is neither built in nor `allowed`.

    Otherwise a file could make this machine download any model, or read any folder.
    """
    source, names = Source.of(fingerprint), (allowed, (allowed or "").partition("@")[0])
    if source and not is_built_in(fingerprint) and source.name not in names:
        raise ModelFileError(
            f"It uses the encoder {source.name!r}. If you trust that, name it first: in the project's "
            "`encoder` setting, or as `encoder=` to `load`."
        )


def _check_table(table: Any, width: Any) -> None:
    """Check a vocabulary: a lookup must soon meet an empty slot, and give a column below `width`."""
    slots = len(table)
    _require_array(table, np.uint64, (slots,), "a vocabulary's slots")
    _require(isinstance(width, int) and 0 < width <= slots and slots.bit_count() == 1, "a vocabulary is cut")
    _require((table.astype(np.uint32) < width).all(), "a vocabulary has columns that the model lacks")
    empty = np.flatnonzero(table == 0)
    _require(
        len(empty) and np.diff(empty, append=empty[0] + slots).max() <= _MAX_PROBES, "a vocabulary is full"
    )


def _check_categories(vectorizer: Arrays, stored: Arrays) -> None:
    model = load_model(stored)
    categories = msgspec.convert(model["categories"], list[str])
    _require(categories, "it has no categories")
    msgspec.convert(model["stop_words"], list[str])
    msgspec.convert(model["category_ids"], dict[str, str])
    msgspec.convert(model["rules"], list[StoredRule])
    msgspec.convert(model["coverage"], list[CoveragePoint] | None)
    msgspec.convert(stored.get("renamed", {}), dict[str, tuple[str, str | None]])
    _check_classifier(vectorizer, stored, len(categories))
    if "ranker" in stored:
        _check_ranker(vectorizer["ranking"], stored["ranker"], len(categories))
    for level, arrays in zip(stored.get("levels") or (), vectorizer.get("levels", ()), strict=True):
        _check_classifier(arrays, level["classifier"], len(Level(categories, level["level"]).names))


def _check_classifier(vectorizer: Arrays, classifier: Arrays, categories: int) -> None:
    for name in vectorizer.keys() & BLOCKS.keys():
        _check_table(**vectorizer[name])
    for head in classifier["heads"]:
        if "named" in head:
            _require(len(head["named"]["constants"]) == categories, "a method scores other categories")
            _check_method(vectorizer["features"], head["named"])
            continue
        _require_array(head["biases"], np.float32, (categories,), "the biases")
        for name, block in head["blocks"].items():
            width, weights = vectorizer[name]["width"], block["weights"]
            _require_array(block["term_weights"], np.float32, (width,), f"the term weights of `{name}`")
            _require_array(weights, np.int16, (len(weights),), f"the weights of `{name}`")
            _require(len(weights) >= width * categories + LANES - 1, f"the weights of `{name}` are too few")


def _check_ranker(space: Arrays, ranker: Arrays, categories: int) -> None:
    from classmark_engine.categories.ranking.terms import BLOCKS as RANKER_BLOCKS

    terms = sum(_check_terms(space["blocks"][name]) for name in RANKER_BLOCKS)
    _require(all(0 < length <= 1 for length in space["lengths"].values()), "a block's length is out of range")
    terms += len(space["metadata"]["hashes"]) if space["metadata"] else 0
    documents, names = len(ranker["label_bounds"]) - 1, ranker["names"]["categories"]
    _check_bounds(ranker["label_bounds"], np.int64, documents, len(ranker["labels"]))
    _check_items(ranker["labels"], categories)
    _check_items(names, categories)
    _check_index(ranker["documents"], terms, documents)
    models = len(ranker["biases"])
    _require(models >= categories, "the linear models are too few")
    _check_index(ranker["weights"], terms, models)
    if ranker["branches"] is not None:
        _check_items(ranker["branches"], models)
    for block in ranker["names"]["blocks"].values():
        _check_index(block["index"], _check_terms(block), len(names))
    _require_array(ranker["biases"], np.float32, (models,), "the biases")
    _require_array(ranker["support"], np.int32, (categories,), "the categories' sizes")
    if ranker["thresholds"] is not None:
        _require_array(ranker["thresholds"], np.float32, (categories,), "the thresholds")
    if embeddings := ranker["embeddings"]:
        _check_items(embeddings["rows"], documents)
        for name, rows in (
            ("documents", len(embeddings["rows"])),
            ("names", categories),
            ("centroids", categories),
        ):
            shape = rows, embeddings["names"].shape[-1]
            _require_array(embeddings[name], np.float16, shape, f"the embeddings of the {name}")


def _check_terms(terms: Arrays) -> int:
    """Check a ranker's vocabulary, and return its number of columns."""
    width = len(terms["weights"])
    _require_array(terms["keys"], np.uint32, (width - 1,), "a vocabulary's keys")
    # Estimate how many keys would overflow each slot as the hash table is built. Long runs of collisions
    # would take quadratic time.
    slots = slots_for(width - 1)
    surplus = np.cumsum(np.bincount(terms["keys"] % slots, minlength=slots) - 0.75)
    _require(
        (surplus - np.minimum.accumulate(surplus).clip(max=0)).max() < _MAX_PROBES, "a vocabulary is full"
    )
    _require_array(terms["weights"], np.float32, (width,), "the term weights")
    _require(np.abs(terms["weights"]).max() < _MAX_WEIGHT, "a term weight is out of range")
    return width


def _check_index(index: Arrays, terms: int, items: int) -> None:
    from classmark_engine.categories.ranking.index import ITEM_MASK

    postings, steps = index["postings"], index["steps"]
    _require(type(index["items"]) is int and index["items"] == items, "an index is of other items")
    _require_array(postings, np.int32, (len(postings),), "an index's postings")
    _check_items(postings & ITEM_MASK, items)
    _check_bounds(index["bounds"], np.int32, terms, len(postings))
    _require_array(steps, np.float32, (terms,), "an index's steps")
    _require(((steps > 0) & (steps < _MAX_WEIGHT)).all(), "an index's steps are out of range")


def _check_bounds(bounds: Any, dtype: type, lists: int, entries: int) -> None:
    _require_array(bounds, dtype, (lists + 1,), "the bounds of some lists")
    in_order = bounds[0] == 0 and bounds[-1] == entries and (bounds[1:] >= bounds[:-1]).all()
    _require(in_order, "the bounds of some lists are out of order")


def _check_items(items: Any, count: int) -> None:
    _require_array(items, np.int32, (len(items),), "some indices")
    _require(((items >= 0) & (items < count)).all(), "an index is out of range")


def _check_method(features: Arrays, named: Arrays) -> None:
    """Check the arrays of a method that was chosen with the `method` setting.

    The checks go by the method's stored name, since that name decides which code reads the arrays.
    """
    from classmark_engine.categories.named.feature_matrix import FeatureMethod
    from classmark_engine.categories.named.predictor import find_method

    if not (fitted := named["learnt"]):
        return
    if not isinstance(find_method(named["method"]), FeatureMethod):
        _check_lexicon(features["lexicon"])
        (words, embedding, categories), weights = fitted["sizes"], fitted["weights"]
        fits = weights["embeddings.weight"].shape == (words + 1, embedding) and embedding <= 1000
        _require(fits and len(weights["output.weight"]) == categories, "a network's sizes are wrong")
        return
    _check_features(features)
    places, width, learnt = fitted["places"], fitted["width"], fitted["learnt"]
    _require_array(places, np.int32, (len(places),), "the selected columns")
    _require(isinstance(width, int) and places.max() < width <= len(places), "a column is out of range")
    widths = msgspec.convert(features["widths"], list[int])
    fits = len(widths) == len(features["views"]) and min(widths) >= 0 and sum(widths) == len(places)
    _require(fits, "the views' widths do not add up")
    if named["method"] == "random-forest":
        _require(learnt["categories"] == len(named["categories"]), "a forest votes for other categories")
        _check_forest(learnt, width)
    elif named["method"] == "boosting":
        learnt["boosters"] = [rewrite_booster(text, width) for text in learnt["boosters"]]


def _check_forest(forest: Arrays, width: int) -> None:
    """Check that every path through a tree goes forwards, within the nodes and the columns."""
    from scipy.sparse import csr_array

    roots, links = forest["roots"], forest["links"]
    nodes = len(links)
    _require_array(roots, np.int32, (len(roots),), "a forest's roots")
    _require_array(links, np.int32, (nodes, 3), "a forest's links")
    _require_array(forest["thresholds"], np.float32, (nodes,), "a forest's thresholds")
    sizes = np.diff(roots.astype(np.int64), append=nodes)
    _require(roots[0] == 0 and (sizes > 0).all(), "a forest's trees overlap")
    inner = links[:, 0] >= 0
    own, ends = (np.arange(nodes) - roots.repeat(sizes))[inner, None], sizes.repeat(sizes)[inner, None]
    children = links[inner, 1:]
    _require(((own < children) & (children < ends)).all(), "a forest's links lead outside their tree")
    _require(links[:, 0].max() < width, "a forest reads a column that it lacks")
    _, _, bounds = forest["votes"]
    _require((np.diff(bounds.astype(np.int64)) >= 0).all(), "a forest's votes are out of order")
    csr_array(tuple(forest["votes"]), (nodes, forest["categories"])).check_format(full_check=True)


def _check_features(features: Arrays) -> None:
    for name, view in features["views"].items():
        if "splitter" in view:
            width = _check_lexicon(view)
            if name == "lda":
                _check_topics(view["factors"], width)
            else:
                _require(view["factors"].shape == (width,), f"the weights of `{name}` are too few")


def _check_lexicon(stored: Arrays) -> int:
    """Check a lexicon, and return its number of columns."""
    from classmark_engine.features.bag import Lexicon

    if stored["vocabulary"]:
        _check_table(*stored["vocabulary"])
    lexicon = Lexicon.load(stored)
    stops = lexicon.splitter.stops
    _require_array(stops, np.uint32, (min(len(stops), _MAX_STOP_WORDS),), "the stop words")
    return lexicon.width


def _check_topics(factors: Arrays, terms: int) -> None:
    topics = factors["topics"]
    _require(topics.ndim == 2 and topics.shape[1] == terms, "the topics have the wrong number of terms")


def _check_clusters(space: Arrays, model: Arrays) -> None:
    terms = len(space["weights"])
    _check_table(space["table"], terms)
    _require_array(space["weights"], np.float32, (terms,), "the term weights")
    _require_array(space["steps"], np.float32, (terms,), "the steps of the axes")
    _require_array(space["axes"], np.int8, (terms, AXES), "the axes")
    ids, names = msgspec.convert((model["ids"], model["names"]), tuple[list[int], list[str]])
    _require(0 < len(set(ids)) == len(names) == len(model["centres"]), "the clusters do not match their ids")
    _require(min(ids) >= 0 and max(ids) < 2**30, "a cluster's id is out of range")
    if "rule" in model:
        _check_assignment_rule(model["rule"], len(ids))


def _check_assignment_rule(rule: Arrays, clusters: int) -> None:
    owners, owned = rule["owners"], rule["factors"]["topics"] if "factors" in rule else rule["anchors"]
    fits = owners.shape == (len(owned),) and ((owners >= NO_GROUP) & (owners < clusters)).all()
    _require(fits, "a topic or an anchor belongs to no cluster")
    if "features" in rule:
        _check_features(rule["features"])
    if "factors" in rule:
        picks = rule["columns"], rule["counting"]["signed"]
        _require(all(pick.ndim == 1 and pick.dtype.kind == "i" for pick in picks), "a column is no index")
        _check_topics(rule["factors"], sum(map(len, picks)))
