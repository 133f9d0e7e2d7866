"""Embeds a scheme's categories from their names, aliases, descriptions, parents and children."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.categories.few_shot.calibration import SchemeShape
from classmark_engine.categories.few_shot.predictor import unit_length
from classmark_engine.categories.hierarchy import SEPARATOR, ancestors, depth, upper_levels
from classmark_engine.encoder.model import Encoder

_PARENT_WEIGHT = 0.75  # beside 1 for the category's own texts
_MAX_DETAILED_NODES = 2000  # a larger scheme has one text a node, since embedding is the costly step
_MAX_REPHRASED_NODES = 300  # in a smaller one, a bare name is put in several phrases
_PHRASES = ("{} news", "An article on {}", "Topic: {}")
_MAX_SENTENCES = 8
_WORD = re.compile(r"[^\W\d_]{2}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=\S+\s+\S)|(?<=[。！？])|\n")


def embed_categories(
    categories: Sequence[str],
    descriptions: Mapping[str, str],
    aliases: Mapping[str, Sequence[str]],
    encoder: Encoder,
) -> Floats:
    """Return a vector of unit length for each category.

    It is the embedding of the category's name, aliases and description. In a hierarchy, the mean of its
    children's embeddings and a part of its parent's vector are added.
    """
    nodes = sorted({*categories, *ancestors(categories)}, key=lambda node: (depth(node), node))
    rows = {node: row for row, node in enumerate(nodes)}
    own = np.empty((len(nodes), encoder.dimensions), np.float32)
    texts = [_texts(node, descriptions.get(node, ""), aliases.get(node, ()), len(nodes)) for node in nodes]
    distinct = {text: row for row, text in enumerate(dict.fromkeys(one for some in texts for one in some))}
    embeddings = encoder.embed(list(distinct))
    for row, some in enumerate(texts):
        own[row] = unit_length(embeddings[[distinct[text] for text in some]].sum(axis=0))

    children = defaultdict(list)
    for row, node in enumerate(nodes):
        if SEPARATOR in node:
            children[rows[node.rpartition(SEPARATOR)[0]]].append(row)
    vectors = own.copy()
    for parent, below in sorted(children.items()):  # from the top down
        vectors[parent] = unit_length(vectors[parent] + own[below].mean(axis=0))
        vectors[below] += _PARENT_WEIGHT * vectors[parent]
    return unit_length(vectors[[rows[category] for category in categories]])


def have_meaning(categories: Sequence[str], descriptions: Mapping[str, str]) -> bool:
    """Return whether most categories have a word in their name or description, and are not mere codes."""
    worded = sum(bool(_WORD.search(f"{label} {descriptions.get(label, '')}")) for label in categories)
    return 2 * worded > len(categories)


def set_apart(vectors: Floats) -> Floats:
    """Subtract the mean of the categories' vectors from each one, and scale it to unit length."""
    return unit_length(vectors - vectors.mean(axis=0))


def measure_shape(categories: Sequence[str], vectors: Floats) -> SchemeShape:
    """Measure a scheme from its categories' `vectors`. A hierarchy is measured at its top level.

    A category's centrality is its cosine with the mean of all, and the breadth is the highest centrality
    minus the mean one. A generic name such as `Media` or `World` covers its neighbours' documents too, so
    that the nearest name is often not the one that people would choose.
    """
    largest_branch, branches = 1, None
    if top := next(upper_levels(categories), None):
        vectors = unit_length(top.sum(vectors.T).T)
        largest_branch, branches = int(np.bincount(top.group_of).max()), top.group_of
    centrality = vectors @ unit_length(vectors.sum(axis=0))
    return SchemeShape(
        breadth=float(centrality.max() - centrality.mean()),
        even_share=1 / (len(vectors) * largest_branch),
        branches=branches,
    )


def _texts(label: str, description: str, aliases: Sequence[str], scheme_size: int) -> list[str]:
    """Return the texts to embed for one category or parent. A larger scheme gets fewer, to save time."""
    written = label.rpartition(SEPARATOR)[2]
    name = written.replace("_", " ")
    name = name.lower() if name.isupper() and len(name) > 4 else name  # a short one may be an acronym
    description = "" if description in (label, written) else description.strip()
    all_names = ", ".join([name, *aliases])
    if scheme_size > _MAX_DETAILED_NODES:
        return [f"{all_names}: {description}" if description else all_names]
    sentences = [sentence for sentence in _SENTENCE_END.split(description) if sentence.strip()]
    is_rephrased = not (sentences or aliases) and scheme_size <= _MAX_REPHRASED_NODES
    return [
        f"{name}: {sentences[0]}" if sentences else name,
        f"This text is about {name}.",
        *(phrase.format(name) for phrase in _PHRASES if is_rephrased),
        *([all_names] if aliases else []),
        *sentences[1:_MAX_SENTENCES],
    ]
