"""The training set: its documents, their labels as a table, and the folds for cross-validation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import astuple
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.validation.folds import FOLDS, assign_folds
from classmark_engine.page import Content, Page
from classmark_engine.text.fields import body, content_hashes

# The labels are representative if this share of the categories has some.
_MIN_LABELLED_CATEGORIES = 0.8
# If this many categories have labels, those that have none are taken to be rare.
_LONG_TAIL_CATEGORIES = 20
ENOUGH_LABELS = 4  # per category; from there on, labels take over from descriptions
_NEWEST_SHARE = 0.2
_MIN_DATED = 1500


class Examples:
    """The documents that a training learns from.

    The first `labelled` have labels that people gave. Any others are descriptions of categories or documents
    with pseudo-labels: they are always trained on, and never tested on.
    """

    def __init__(
        self, documents: Sequence[Content], truth: Flags, labelled: int, multi_label: bool, folds: int = FOLDS
    ) -> None:
        self.documents = documents
        self.truth = truth  # document by category
        self.labelled = labelled
        self.multi_label = multi_label
        self._fold_count = folds
        given = truth[:labelled]
        support = given.sum(axis=0)
        rarest = rarest_labels(given)
        fold_of = assign_folds(list(map(body, documents[:labelled])), rarest, folds) if labelled else rarest
        self.folds = [self._mask(np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]
        # Hyperparameters and calibration are fitted on these rows. A category's only example is wrong under
        # any setting, and labels that leave out many categories would favour settings that ignore those.
        representative = is_representative(labelled, int(np.count_nonzero(support)), len(support))
        self.calibration_rows: Indices = np.flatnonzero((support[rarest] > 1) & representative)

    def with_truth(self, truth: Flags) -> "Examples":
        """Return the same documents with other labels."""
        return Examples(
            self.documents,
            truth,
            labelled=self.labelled,
            multi_label=self.multi_label,
            folds=self._fold_count,
        )

    def cross_validate(self, held_out_scores: Callable[[Flags], Floats], folds: Sequence[Flags]) -> Floats:
        """Return each labelled document's out-of-fold raw scores, or zeros if it is in none of `folds`."""
        raw = np.zeros((self.labelled, self.truth.shape[1]), np.float32)
        for fold in folds:
            raw[fold[: self.labelled]] = held_out_scores(fold)
        return raw

    def newest_fold(self, dates: Sequence[float | None]) -> Flags | None:
        """Return a mask of the newest fifth of the dated documents, to hold out as a fold.

        A document whose category has no older example is left out. Return None if too few documents have
        dates, or too few are left.
        """
        if (late := newest_documents(dates, _NEWEST_SHARE)) is None:
            return None
        given, dated = self.truth[: self.labelled], sum(date is not None for date in dates)
        rows = np.flatnonzero(late & ~given[:, ~given[~late].any(axis=0)].any(axis=1))
        return self._mask(rows) if 2 * len(rows) >= _NEWEST_SHARE * dated else None

    def _mask(self, rows: Indices) -> Flags:
        mask = np.zeros(len(self.documents), bool)
        mask[rows] = True
        return mask


def newest_documents(dates: Sequence[float | None], share: float) -> Flags | None:
    """Return about the newest `share` of the dated documents, or None if too few have distinct dates."""
    times = np.array(dates, np.float64)
    dated = times[~np.isnan(times)]
    if len(dated) < max(_MIN_DATED, len(times) / 2):
        return None
    late: Flags = times > np.quantile(dated, 1 - share)
    return late if 2 * np.count_nonzero(late) >= share * len(dated) else None


def label_table(labels: Sequence[Sequence[str]], categories: Sequence[str]) -> csr_array:
    """Return the labels as a sparse table of document by category."""
    columns = {name: column for column, name in enumerate(categories)}
    rows = np.repeat(np.arange(len(labels)), np.fromiter(map(len, labels), int))
    cells = rows, np.fromiter((columns[label] for given in labels for label in given), int)
    return csr_array((np.ones(len(rows), bool), cells), shape=(len(labels), len(categories)))


def is_representative(labelled: int, labelled_categories: int, categories: int) -> bool:
    """Return whether the labelled documents cover enough of the categories to tune and calibrate on.

    The arguments count the labelled documents, the categories that have any, and all categories.
    """
    long_tail = labelled_categories >= _LONG_TAIL_CATEGORIES and labelled >= ENOUGH_LABELS * categories
    return long_tail or labelled_categories >= _MIN_LABELLED_CATEGORIES * categories


def content_order(documents: Sequence[Content], *tie_breakers: Sequence[Any]) -> list[int]:
    """Return the row numbers sorted by content hash, which shuffles the same way whatever the input order.

    Each of `tie_breakers` has a value for each row, and orders the documents that are equal.
    """
    fields = [astuple(document) if isinstance(document, Page) else () for document in documents]
    keys = list(zip(content_hashes(documents).tolist(), fields, *tie_breakers, strict=True))
    return sorted(range(len(keys)), key=keys.__getitem__)


def rarest_labels(truth: Flags) -> Indices:
    """Return, for each document, the column of its label that has the fewest documents."""
    by_support = np.argsort(truth.sum(axis=0), kind="stable")
    return np.asarray(by_support[truth[:, by_support].argmax(axis=1)])
