"""Lays out documents, topics or a small graph in the unit square."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.manifold import TSNE, smacof
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import minmax_scale

from classmark_engine.arrays import Floats

Points = NDArray[np.float64]

_PERPLEXITY = 30
_TSNE_ROUNDS = 500
_GRAPH_ROUNDS = 300
_GRAVITY = 1.0  # keeps unconnected parts from drifting apart
_LEAN = 0.5  # the force that pushes an edge's two ends apart vertically


def lay_out_documents(vectors: Floats) -> Points:
    """Return a point for each document vector, by t-SNE."""
    if np.allclose(vectors, vectors[0], atol=1e-4):  # t-SNE would divide by their spread
        return np.full((len(vectors), 2), 0.5)
    perplexity = min(_PERPLEXITY, len(vectors) / 4)
    return _centred(TSNE(perplexity=perplexity, max_iter=_TSNE_ROUNDS, random_state=0).fit_transform(vectors))


def lay_out_topics(mixes: Floats, rows: csr_array) -> Points:
    """Return a point for each topic, by multidimensional scaling of its documents' mean word vector.

    `mixes` has the topic proportions (documents by topics), and `rows` the documents' TF-IDF vectors.
    """
    if mixes.shape[1] == 1:
        return np.full((1, 2), 0.5)
    profiles = (rows.T @ (mixes / mixes.sum(axis=0).clip(1e-9))).T.astype(np.float64)
    distances = cosine_distances(profiles) + 0.01 * (1 - np.eye(len(profiles)))  # parts identical topics
    return _centred(smacof(distances, n_init=4, eps=1e-6, random_state=0, normalized_stress=False)[0])


def lay_out_graph(nodes: int, edges: list[tuple[int, int]]) -> Points:
    """Return a point for each node, by Fruchterman and Reingold's force-directed method.

    Each edge's second node is also pushed to a greater y than its first, so that their labels do not overlap.
    """
    if not nodes:
        return np.empty((0, 2))
    arrows = np.zeros((nodes, nodes))
    for one, other in edges:
        arrows[one, other] = 1
    linked, lean = np.maximum(arrows, arrows.T), np.outer((arrows - arrows.T).sum(axis=0), [0, _LEAN])
    places = np.random.default_rng(0).normal(size=(nodes, 2))
    for temperature in np.linspace(nodes**0.5 / 2, 0.01, _GRAPH_ROUNDS):
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=2).clip(0.01)
        forces = np.einsum("ijk,ij->ik", offsets, distances**-2 - linked * distances)
        forces += lean - _GRAVITY * places
        places += forces / (np.linalg.norm(forces, axis=1, keepdims=True) / temperature).clip(1)
    return np.asarray(minmax_scale(places))


def _centred(points: Any) -> Points:
    """Fit points into the unit square, with both axes on one scale so that distances keep their meaning."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray((points - middle) / np.ptp(points, axis=0).max() + 0.5, np.float64).clip(0, 1)
