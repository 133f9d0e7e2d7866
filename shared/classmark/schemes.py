"""Schemes of categories: labels as paths, and finding the category that a given label means."""

import collections
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from classmark import limits
from classmark.errors import Invalid
from classmark.messages.categories import SchemeCategory
from classmark.messages.jobs import Score

SEPARATOR = " > "
_SUGGESTIONS = 3
# The most unknown labels in a request that get suggestions, since each is compared with every name.
_SEARCHES = 100


@functools.lru_cache(maxsize=4096)
def fold(label: str) -> str:
    """Return the form that all spellings of a label share, whatever their case and spacing."""
    return unicodedata.normalize("NFC", " ".join(label.split()).casefold())


def name_of(label: str) -> str:
    """Return the last name in a path."""
    return label.rsplit(SEPARATOR, 1)[-1]


def parent_of(label: str) -> str | None:
    """Return the label of the parent, or None at the top level."""
    return label.rpartition(SEPARATOR)[0] or None


def ancestors(label: str) -> list[str]:
    """Return the labels above this one, from the top level down."""
    found = []
    while parent := parent_of(label):
        found.append(label := parent)
    return found[::-1]


def at_level(label: str, level: int) -> str:
    """Return a label's ancestor at a level, where 1 is the top, or the label itself if it is no deeper."""
    return SEPARATOR.join(label.split(SEPARATOR)[:level])


def with_ancestors(labels: Iterable[str]) -> set[str]:
    """Return the labels and all those above them."""
    found: set[str] = set()
    label: str | None
    for label in labels:
        while label and label not in found:
            found.add(label)
            label = parent_of(label)
    return found


def label_problem(label: str) -> str | None:
    """Return an error message if a label is too long or too deep, else None."""
    if len(label) <= limits.LABEL_CHARACTERS and SEPARATOR not in label:
        return None
    names = label.split(SEPARATOR)
    if max(map(len, names)) > limits.LABEL_CHARACTERS:
        return f"Each name in a label holds at most {limits.LABEL_CHARACTERS} characters."
    if len(names) > limits.PATH_LEVELS or len(label.encode()) > limits.PATH_BYTES:
        return f"A label holds at most {limits.PATH_LEVELS} levels and {limits.PATH_BYTES:,} bytes."
    return None


def spell_path(label: str, spellings: dict[str, str]) -> str:
    """Return a label in the known spelling of it and its parents.

    `spellings` maps folded labels to their spellings. The label and any parents that it lacks are added to
    it.
    """
    if (folded := fold(label)) not in spellings:
        parent = parent_of(label)
        spellings[folded] = spell_path(parent, spellings) + SEPARATOR + name_of(label) if parent else label
    return spellings[folded]


def validated(categories: Iterable[tuple[str, SchemeCategory]]) -> list[SchemeCategory]:
    """Return a scheme's categories, normalized and with any missing parents added, or raise `Invalid`.

    Each category is given with its place, such as "topics.csv line 7", which error messages name.
    """
    spellings: dict[str, str] = {}
    by_label: dict[str, SchemeCategory] = {}
    places: dict[tuple[str, str], str] = {}
    for place, given in categories:
        aliases = (" ".join(alias.split()) for alias in given.aliases)
        label, code = " ".join(given.label.split()), (given.id or "").strip()
        if problem := label_problem(label) or _details_problem(given):
            raise invalid_scheme(f"{place}: {problem}")
        label = spell_path(label, spellings)
        for kind, value in (("id", code), ("category", label)):
            if value and (first := places.get((kind, value))):
                raise invalid_scheme(f"{place} repeats the {kind} {value!r} of {first}.")
            places[kind, value] = place
        by_label[label] = SchemeCategory(
            label=label,
            id=code or None,
            description=given.description.strip(),
            aliases=list(dict.fromkeys(filter(None, aliases))),
        )
        if len(spellings) > limits.SCHEME_CATEGORIES:
            raise too_many_categories()
    return [by_label.get(label) or SchemeCategory(label) for label in spellings.values()]


def invalid_scheme(detail: str) -> Invalid:
    """Build the error for a scheme that cannot be used."""
    return Invalid("invalid_categories", detail)


def too_many_categories() -> Invalid:
    """Build the error for a scheme over the limit."""
    return invalid_scheme(f"A scheme holds at most {limits.SCHEME_CATEGORIES:,} categories.")


def _details_problem(category: SchemeCategory) -> str | None:
    if not category.label.strip():
        return "A category needs a name."
    if len((category.id or "").encode()) > limits.ID_BYTES:
        return f"An id holds at most {limits.ID_BYTES:,} bytes."
    return None


class Scheme:
    """A project's categories, which can be looked up by path, id, name or alias.

    A `closed` scheme refuses labels that it does not list, and an open one takes them as new categories.
    `former` maps the folded labels and ids from before a rename or merge to the present labels.
    """

    def __init__(
        self,
        categories: Iterable[SchemeCategory],
        closed: bool = False,
        former: Mapping[str, str] | None = None,
    ) -> None:
        self.categories, self.closed, self._former = list(categories), closed, former or {}
        self._by_label = {fold(category.label): category for category in self.categories}

    def get(self, label: str) -> SchemeCategory | None:
        """Return the category that has this path."""
        return self._by_label.get(fold(label))

    def successor(self, label: str) -> str | None:
        """Return what a label was renamed or merged to, or None if it is in use or was never renamed."""
        return None if self.get(label) else self._former.get(fold(label))

    def spellings(self) -> dict[str, str]:
        """Map each category's folded label to its spelling."""
        return {folded: category.label for folded, category in self._by_label.items()}

    def resolve(self, text: str, *, by_name: bool = True) -> str | None:
        """Return the label that a path, an id, a former label, a name or an alias stands for, or None.

        They are tried in that order; without `by_name`, names and aliases are not tried. Raise `Invalid` if
        the text fits several categories equally well.
        """
        if category := self.get(text):
            return category.label
        fitting = next(filter(None, self._candidates(text, by_name)), [])
        if len(fitting) > 1:
            more = f" and {len(fitting) - 5:,} more" if len(fitting) > 5 else ""
            raise Invalid(
                "ambiguous_label",
                f"The label {text!r} fits several categories: {_quoted(fitting[:5])}{more}. "
                "Give its path or id.",
            )
        return fitting[0] if fitting else None

    def require(self, text: str, *, suggest: bool = True) -> str:
        """Return the label that a text stands for, or raise `Invalid` with the nearest names."""
        if label := self.resolve(text):
            return label
        nearest = self.nearest(text) if suggest else []
        advice = f" The nearest: {_quoted(nearest)}." if nearest else ""
        raise Invalid("unknown_label", f"The label {text!r} is not in the project's scheme.{advice}")

    def resolve_all(self, texts: Iterable[str]) -> tuple[dict[str, str], dict[str, Invalid]]:
        """Resolve the labels as documents give them. Return two dicts by text: the labels, and the errors.

        In an open scheme a text that fits no category is a new label.
        """
        distinct = dict.fromkeys(texts)
        parents = with_ancestors(parent for text in distinct if (parent := parent_of(fold(text))))
        labels: dict[str, str] = {}
        errors: dict[str, Invalid] = {}
        for text in distinct:
            try:
                if self.closed:
                    labels[text] = self.require(text, suggest=len(errors) < _SEARCHES)
                else:
                    # Given "Loans > Rates" too, "Loans" means its parent, not "Bank > Loans".
                    found = self.resolve(text, by_name=fold(text) not in parents)
                    labels[text] = found or self._under_present_parent(text)
            except Invalid as error:
                errors[text] = error.with_traceback(None)
        return labels, errors

    def nearest(self, text: str) -> list[str]:
        """Return the labels whose names or aliases are most like the last name in a text."""
        from rapidfuzz import fuzz, process

        name = name_of(fold(text))
        found = [
            (score, labels)
            for index in (self._by_name, self._by_alias)
            for other, score, _ in process.extract(name, index.keys(), scorer=fuzz.ratio, limit=_SUGGESTIONS)
            if score and (labels := index[other])
        ]
        ranked = itertools.chain(*(labels for _, labels in sorted(found, key=lambda pair: -pair[0])))
        return list(dict.fromkeys(ranked))[:_SUGGESTIONS]

    def _under_present_parent(self, label: str) -> str:
        for parent in reversed(ancestors(label)):
            if self.get(parent):
                break
            if present := self.successor(parent):
                return present + label.removeprefix(parent)
        return label

    def _candidates(self, text: str, by_name: bool) -> Iterator[Sequence[str]]:
        """Yield the labels that match a text for each kind of lookup in turn, such as by id or by name."""
        code = text[1:-1] if text.startswith("<") and text.endswith(">") else text  # as Annif writes a URI
        yield self._by_id.get(code, ())
        yield [label] if (label := self._former.get(fold(code))) else []
        if by_name:
            yield self._by_name.get(fold(text), ())
            yield self._by_alias.get(fold(text), ())
        if by_name and self.closed:
            yield self._by_former_name.get(fold(text), ())
            yield self._by_uri_ending.get(text.rpartition(":")[2], ())  # 20001085 or medtop:20001085

    @functools.cached_property
    def _by_id(self) -> dict[str, list[str]]:
        return _index((category.id, category.label) for category in self.categories if category.id)

    @functools.cached_property
    def _by_uri_ending(self) -> dict[str, list[str]]:
        uris = ((code, labels[0]) for code, labels in self._by_id.items() if "://" in code)
        return _index((uri.replace("#", "/").rpartition("/")[2], label) for uri, label in uris)

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Labels by their last name. Siblings called `name (id)` are also under `name`."""
        return _index(
            (name, category.label)
            for folded, category in self._by_label.items()
            for name in {name_of(folded), name_of(folded).removesuffix(f" ({category.id})".casefold())}
        )

    @functools.cached_property
    def _by_alias(self) -> dict[str, list[str]]:
        return _index(
            (fold(alias), category.label) for category in self.categories for alias in category.aliases
        )

    @functools.cached_property
    def _by_former_name(self) -> dict[str, list[str]]:
        return _index((name_of(old), label) for old, label in self._former.items())


class Relabelling(NamedTuple):
    """Brings a model's answers up to date with the renames and merges since its training."""

    present: Mapping[str, SchemeCategory] = {}  # by folded old label
    merged: int = 0  # an upper bound on how many of the model's categories have been merged into others

    def labels(self, labels: Iterable[str]) -> list[str]:
        """Return the present labels, each once."""
        return list(dict.fromkeys(self._label(label) for label in labels))

    def scores(self, scores: Iterable[Score]) -> list[Score]:
        """Rename the labels in scores, which come best first. Merged categories keep their highest score."""
        by_label: dict[str, Score] = {}
        for score in scores:
            if category := self.present.get(fold(score["label"])):
                score = Score(label=category.label, score=score["score"])
                if category.id:
                    score["id"] = category.id
            by_label.setdefault(score["label"], score)
        return list(by_label.values())

    def _label(self, label: str) -> str:
        return category.label if (category := self.present.get(fold(label))) else label


def _index(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    index = collections.defaultdict[str, list[str]](list)
    for key, label in dict.fromkeys(pairs):
        index[key].append(label)
    return dict(index)


def _quoted(labels: Iterable[str]) -> str:
    return ", ".join(map(repr, labels))
