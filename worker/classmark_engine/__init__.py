"""Pages to text, text to features, models and their evaluation."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from classmark_engine.categories.estimator import Categorizer

__all__ = ["Categorizer"]


def __getattr__(name: str) -> Any:
    """Imports scikit-learn only for whoever asks for the estimator."""
    if name == "Categorizer":
        from classmark_engine.categories.estimator import Categorizer

        return Categorizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
