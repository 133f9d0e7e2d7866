"""Lays out a small graph in the unit square."""

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import minmax_scale

_ROUNDS = 300
_GRAVITY = 1.0  # keeps unconnected parts from drifting apart
_LEAN = 0.5


def lay_out(nodes: int, edges: list[tuple[int, int]]) -> NDArray[np.float64]:
    """Fruchterman and Reingold's method: all nodes repel each other, and edges pull.

    An edge also leans towards greater y, so that the labels at its ends fall on different lines.
    """
    if not nodes:
        return np.empty((0, 2))
    arrows = np.zeros((nodes, nodes))
    for one, other in edges:
        arrows[one, other] = 1
    linked, lean = np.maximum(arrows, arrows.T), np.outer((arrows - arrows.T).sum(axis=0), [0, _LEAN])
    places = np.random.default_rng(0).normal(size=(nodes, 2))
    for heat in np.linspace(nodes**0.5 / 2, 0.01, _ROUNDS):
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=2).clip(0.01)
        forces = np.einsum("ijk,ij->ik", offsets, distances**-2 - linked * distances)
        forces += lean - _GRAVITY * places
        places += forces / (np.linalg.norm(forces, axis=1, keepdims=True) / heat).clip(1)
    return np.asarray(minmax_scale(places))
