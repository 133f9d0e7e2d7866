"""The documents that a training learns from, their labels and their folds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import astuple

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.validation.folds import FOLDS, assign_folds
from classmark_engine.page import Content, Page
from classmark_engine.text.fields import body, hashes_of

_LABELLED_CATEGORIES = 0.8
_TAKEOVER_LABELS = 4  # a category
_NEWEST_SHARE = 0.2
_ENOUGH_DATED = 1500


def content_order(documents: Sequence[Content], *tie_breakers: Sequence[Any]) -> list[int]:
    """Return the rows in an order that depends only on what they hold, and that mixes the categories."""
    fields = [astuple(document) if isinstance(document, Page) else () for document in documents]
    keys = list(zip(hashes_of(documents).tolist(), fields, *tie_breakers, strict=True))
    return sorted(range(len(keys)), key=keys.__getitem__)


def rarest_labels(truth: Flags) -> Indices:
    """The smallest of each document's categories."""
    by_support = np.argsort(truth.sum(axis=0), kind="stable")
    return np.asarray(by_support[truth[:, by_support].argmax(axis=1)])


class Examples:
    """The labelled documents come first. Any others have guessed labels, so they teach but never judge."""

    def __init__(
        self, documents: Sequence[Content], truth: Flags, labelled: int, multi_label: bool, folds: int = FOLDS
    ) -> None:
        self.documents = documents
        self.truth = truth  # document by category
        self.labelled = labelled
        self.multi_label = multi_label
        given = truth[:labelled]
        support = given.sum(axis=0)
        rarest = rarest_labels(given)
        dealt = assign_folds(list(map(body, documents[:labelled])), rarest, folds) if labelled else rarest
        self.folds = [self._flag(np.flatnonzero(dealt == fold)) for fold in np.unique(dealt)]
        # Settings are chosen on these rows. A category's only example is wrong under any setting,
        # and labels that leave out many categories would favour settings that ignore those.
        representative = np.mean(support > 0) >= _LABELLED_CATEGORIES
        self.witnesses: Indices = np.flatnonzero((support[rarest] > 1) & representative)
        # Descriptions with no guessed labels, and too few given ones to take over from them.
        few = not representative or labelled < _TAKEOVER_LABELS * len(support)
        self.sketchy = bool(few and 0 < len(truth) - labelled <= len(support))

    def held_out(self, scores: Callable[[Flags], Floats], folds: Sequence[Flags]) -> Floats:
        """A row for each labelled document: its fold's `scores`, or zeros if it is in none of them."""
        raw = np.zeros((self.labelled, self.truth.shape[1]), np.float32)
        for fold in folds:
            raw[fold[: self.labelled]] = scores(fold)
        return raw

    def newest(self, dates: Sequence[float | None]) -> Flags | None:
        """The latest documents of the older ones' categories, if there are enough to judge by."""
        times = np.array(dates, np.float64)
        dated = times[~np.isnan(times)]
        if len(dated) < max(_ENOUGH_DATED, len(times) / 2):
            return None
        late = times > np.quantile(dated, 1 - _NEWEST_SHARE)
        given = self.truth[: self.labelled]
        rows = np.flatnonzero(late & ~given[:, ~given[~late].any(axis=0)].any(axis=1))
        return self._flag(rows) if 2 * len(rows) >= _NEWEST_SHARE * len(dated) else None

    def _flag(self, rows: Indices) -> Flags:
        flags = np.zeros(len(self.documents), bool)
        flags[rows] = True
        return flags
