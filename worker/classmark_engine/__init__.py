"""classmark's machine learning: it extracts text from pages, and trains, evaluates and serves models."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from classmark_engine.categories.estimator import Categorizer

__all__ = ["Categorizer"]


def __getattr__(name: str) -> Any:
    """Import `Categorizer` on first use, so that nothing else has to load scikit-learn."""
    if name == "Categorizer":
        from classmark_engine.categories.estimator import Categorizer

        return Categorizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
