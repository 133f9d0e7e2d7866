"""classmark's machine learning: it extracts text from pages, and trains, evaluates and serves models."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from classmark_engine.categories.estimator import Categorizer
    from classmark_engine.model_file.archive import ModelFileError
    from classmark_engine.model_file.loading import load

__all__ = ["Categorizer", "ModelFileError", "load"]

_MODULES = {
    "Categorizer": "categories.estimator",
    "ModelFileError": "model_file.archive",
    "load": "model_file.loading",
}

# ONNX Runtime and Hugging Face's client send telemetry unless these are set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that nothing else has to load scikit-learn."""
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
