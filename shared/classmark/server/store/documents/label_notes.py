"""Writes notes for the user about added labels that may be typos, or that were stored under another name."""

import collections
import itertools
from collections.abc import Iterator, Mapping

from classmark.schemes import Scheme, fold, name_of

_MAX_NOTES = 10  # of each kind
_MAX_CHECKED = 1000  # categories; among more, as in a thesaurus, many differ by a letter on purpose
_SHORTEST = 4  # shorter names, such as "UK" and "US", differ by a letter on purpose
_RARER = 5  # of two new labels, a typo is at least so many times rarer


def label_notes(scheme: Scheme, given: collections.Counter[str], labels: Mapping[str, str]) -> list[str]:
    """Return the notes on a batch's labels.

    `scheme` is as it was before the batch, `given` counts the texts that the documents gave, and `labels`
    has the label that each was stored as.
    """
    kinds = _reinterpreted(scheme, labels), _near_misses(scheme, given, labels)
    return [note for notes in kinds for note in itertools.islice(notes, _MAX_NOTES)]


def _reinterpreted(scheme: Scheme, labels: Mapping[str, str]) -> Iterator[str]:
    for text, label in labels.items():
        category = scheme.get(label)
        if fold(text) == fold(label) or (category and text == category.id):
            continue
        if scheme.successor(text):
            yield f"{text!r} has been renamed or merged, so it was stored as {label!r}."
        elif not scheme.closed and fold(text) == name_of(fold(label)):
            yield f"{text!r} was stored as {label!r}, the only category of that name."


def _near_misses(scheme: Scheme, given: collections.Counter[str], labels: Mapping[str, str]) -> Iterator[str]:
    """Name the new labels that are one letter away from an old one, or from a far commoner new one."""
    new = collections.Counter[str]()
    for text, label in labels.items():
        if not scheme.get(label):
            new[label] += given[text]
    if not new or len(scheme.categories) + len(new) > _MAX_CHECKED:
        return
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    spellings = scheme.spellings() | {fold(label): label for label in new}
    for label in new:
        folded = fold(label)
        for other, _, _ in process.extract(folded, spellings.keys(), scorer=OSA.distance, score_cutoff=1):
            is_established = spellings[other] not in new or new[spellings[other]] >= _RARER * new[label]
            if is_established and _may_be_slip(name_of(folded), name_of(other), folded, other):
                yield (
                    f"{label!r} is a new category, one letter away from {spellings[other]!r}. "
                    "If it is a typo, rename it to merge the two."
                )
                break


def _may_be_slip(name: str, other_name: str, label: str, other: str) -> bool:
    """Tell a typo from names that are short or numbered, such as "level 1" and "level 2"."""
    same_digits = list(filter(str.isdigit, label)) == list(filter(str.isdigit, other))
    return same_digits and max(len(name), len(other_name)) >= _SHORTEST
