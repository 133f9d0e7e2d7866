"""The limits of a training, and the size from which a project gets the model for many categories."""

from collections import Counter
from collections.abc import Collection, Sequence

from classmark_engine.contract import EngineError

MAX_DOCUMENTS = 2_000_000
MAX_CATEGORIES = 200_000

_MANY_CATEGORIES = 300  # that have documents; the default model grows by about 0.3 MB with each
_MAX_SCORES = 250_000_000  # documents times categories, at about 20 bytes each
_MAX_FEW_SHOT_SCORES = 10_000_000
_MAX_SINGLETONS, _MAX_SINGLETON_SHARE = 5000, 0.9  # documents that share no label with another
_ADVICE = "The labels may come from the wrong column, such as an id or a title. If so, take out that batch"


def check_size(documents: int, categories: int = 0) -> None:
    """Refuse a training of more labelled documents or categories than any model takes."""
    if documents > MAX_DOCUMENTS:
        raise EngineError(
            f"A training takes at most {MAX_DOCUMENTS:,} labelled documents, and the project has "
            f"{documents:,}. Take out some batches."
        )
    if categories > MAX_CATEGORIES:
        raise EngineError(
            f"A model has at most {MAX_CATEGORIES:,} categories, and the project has {categories:,}. "
            f"{_ADVICE}; if not, merge categories."
        )


def needs_ranker(
    labels: Sequence[Sequence[str]], described: Collection[str], *, few_shot: bool, named: bool
) -> bool:
    """Return whether the project is too large for a model that scores every category.

    `described` are the categories that have descriptions. `few_shot` says that the project would otherwise
    get the few-shot model. `named` says that the settings name a method or features, which always score every
    category. Raise `EngineError` if no model can take the project, before any large table is made.
    """
    sizes = Counter(label for given in labels for label in given)
    used = len(sizes)
    sizes.update(list(described))
    check_size(len(labels), len(sizes))
    singletons = sum(all(sizes[label] == 1 for label in given) for given in labels)
    if singletons > max(_MAX_SINGLETONS, _MAX_SINGLETON_SHARE * len(labels)):
        raise EngineError(f"{singletons:,} documents each have a label of their own. {_ADVICE}.")
    scores = (len(labels) + (0 if few_shot else len(described))) * len(sizes)
    if named and scores > _MAX_SCORES:
        raise EngineError(
            f"{len(labels):,} documents in {len(sizes):,} categories are too many for a named method or "
            "features. Clear the settings `method` and `features`, and the default model will take them."
        )
    if few_shot:
        return not named and scores > _MAX_FEW_SHOT_SCORES
    return not named and (used > _MANY_CATEGORIES or scores > _MAX_SCORES)
