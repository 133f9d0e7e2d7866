"""What training asks of a kind of model. The default model and the named methods each provide a `Learner`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.stored import DecisionRule, StoredHead
from classmark_engine.contract import Arrays


class FittedHead(NamedTuple):
    """A head that has been fitted on every example, ready to be stored."""

    head: StoredHead
    vectorizer: Arrays
    top_terms: Callable[[], list[list[str]]]  # for each category; lazy, as the card uses only the first head
    libraries: tuple[str, ...] = ()


class Learner(Protocol):
    """Fits one kind of model, with fixed hyperparameters, on a training set."""

    def held_out_scores(self, test_rows: Flags) -> Floats:
        """Return raw scores for `test_rows`, from a model fitted on all other rows."""

    def fit(self, rule: DecisionRule) -> FittedHead:
        """Fit on every row, and return the head with the decision rule that cross-validation gave it."""

    def summary(self) -> dict[str, Any]:
        """Return the hyperparameters, as the card shows them."""
