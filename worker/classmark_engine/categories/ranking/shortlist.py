"""Draws up each document's shortlist of categories from the documents and names that match it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.ranking.index import NO_ITEM, Matches, keep_best
from classmark_engine.categories.ranking.stored import Halves, Items
from classmark_engine.compiled import compiled, compiled_with_folder

SIGNALS_PER_SOURCE = 3
MARGINS = 2  # of the linear models of a category, and of its top-level branch

_TINY = np.float32(1e-9)  # keeps a divisor above 0
_LEAST_VOTE = np.float32(1e-30)  # a total of 0 marks a category that has had no vote


class Source(NamedTuple):
    """One source of shortlisted categories: matched documents or names, which vote for their categories."""

    matches: Matches
    bounds: Indices  # item i votes for categories[bounds[i] : bounds[i + 1]]
    categories: Items
    places: int  # how many it fills on the shortlist


class Shortlists(NamedTuple):
    """Some documents' shortlisted categories (documents x places), with the features of each."""

    categories: Items
    signals: Floats  # those of the sources, any cosines of embeddings, and last the `MARGINS`
    taught: Flags  # whether the category has examples

    @classmethod
    def of(cls, categories: Items, signals: Floats | Halves, margins: Floats, taught: Flags) -> "Shortlists":
        """Append the SVM margins to the signals, and set all the signals of an empty place to -1.

        `margins` has the columns that `with_branches` returns.
        """
        by_kind = np.zeros((*categories.shape, MARGINS), np.float32)
        for kind, first in enumerate(range(0, margins.shape[1], categories.shape[1])):
            by_kind[..., kind] = margins[:, first : first + categories.shape[1]]
        joined = np.concatenate([signals, by_kind], axis=2, dtype=np.float32)
        joined[categories == NO_ITEM] = -1
        return cls(categories, joined, taught)


def with_branches(shortlists: Items, branches: Items | None) -> Items:
    """Return the numbers of the SVMs that score each document.

    They are its shortlisted categories and then, in a hierarchy, the top-level ancestor of each.
    """
    if branches is None:
        return shortlists
    return np.hstack([shortlists, np.where(shortlists == NO_ITEM, shortlists, branches[shortlists])])


def draw_up(sources: Sequence[Source], categories: int) -> tuple[Items, Floats]:
    """Return the shortlists (documents x places) and their signals (documents x places x signals).

    Each source fills its places with the categories that it votes for most, unless they are listed already.
    It gives every listed category three signals: the score of its best match, its share of the votes when
    matches weigh by their score squared, and the same with the sixth power, which favours the best matches.
    """
    shape = len(sources[0].matches.items), sum(source.places for source in sources)
    shortlists = np.full(shape, NO_ITEM, np.int32)
    signals, first = np.zeros((*shape, len(sources), SIGNALS_PER_SOURCE), np.float32), 0
    for matches, bounds, owners, places in sources:
        _fill(*matches, bounds, owners, categories, first, places, shortlists)
        first += places
    for number, (matches, bounds, owners, _) in enumerate(sources):
        _tally(*matches, bounds, owners, categories, shortlists, number, signals)
    return shortlists, signals.reshape(*shape, -1)


@compiled_with_folder
def _fill(
    items: Items, scores: Floats, bounds: Indices, owners: Items, categories: int,
    first: int, places: int, shortlists: Items,
) -> None:  # fmt: skip
    votes, best = np.zeros(categories + 1, np.float32), np.zeros(places, np.float32)
    voted, sums = np.empty(categories + 1, np.uint32), np.empty(categories + 1, np.float32)
    for row in range(len(items)):
        count = 0
        for place, item in enumerate(items[row]):
            if item == NO_ITEM:
                break
            vote = max(_LEAST_VOTE, scores[row, place] ** 3)
            for at in range(bounds[item], bounds[item + 1]):
                voted[count] = owners[at]
                count += votes[owners[at]] == 0
                votes[owners[at]] += vote
        for listed in shortlists[row, :first]:
            votes[listed] = 0
        for place in range(count):
            sums[place], votes[voted[place]] = votes[voted[place]], 0
        keep_best(voted[:count], sums[:count], shortlists[row, first : first + places], best)


@compiled
def _tally(
    items: Items, scores: Floats, bounds: Indices, owners: Items, categories: int,
    shortlists: Items, source: int, signals: Floats,
) -> None:  # fmt: skip
    places = shortlists.shape[1]
    # A spare place takes the votes for unlisted categories, which saves a branch that is hard to predict.
    place_of = np.full(categories + 1, places, np.uint32)
    tallies = np.zeros((places + 1, SIGNALS_PER_SOURCE), np.float32)
    for row in range(len(items)):
        for listed in range(places):
            place_of[shortlists[row, listed]] = listed
        scale, all_broad, all_sharp = np.float32(1) / max(scores[row, 0], _TINY), _TINY, _TINY
        for match in range(items.shape[1]):
            item, score = items[row, match], scores[row, match]
            if item == NO_ITEM:
                break
            broad = (score * scale) ** 2
            sharp = broad**3
            all_broad, all_sharp = all_broad + broad, all_sharp + sharp
            for at in range(bounds[item], bounds[item + 1]):
                place = place_of[owners[at]]
                tallies[place, 0] = max(tallies[place, 0], score)
                tallies[place, 1] += broad
                tallies[place, 2] += sharp
        for place in range(places):
            signals[row, place, source, 0] = tallies[place, 0]
            signals[row, place, source, 1] = tallies[place, 1] / all_broad
            signals[row, place, source, 2] = tallies[place, 2] / all_sharp
            place_of[shortlists[row, place]] = places
        tallies[:] = 0
