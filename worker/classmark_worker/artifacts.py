"""Saves trained models to the registry, and loads them memory-mapped."""

import importlib.metadata
from pathlib import Path
from typing import Any

import joblib

from classmark.messages.projects import Kind
from classmark.server.registry import Outdated, Registry
from classmark_engine.contract import Arrays, Scorer, Trained
from classmark_engine.model_file.scorers import build_scorer, installed_version
from classmark_engine.text.tokenizer import FEATURE_VERSION

PARTS = ("vectorizer", "model", "validation")
_LIBRARIES = ("classmark", "numpy", "numba", "scikit-learn", "joblib")


def save(registry: Registry, project: str, version: int, trained: Trained, facts: dict[str, Any]) -> str:
    """Store a trained model as a version, with `facts` added to its card. Return the card's checksum."""
    card = facts | {
        "feature_version": FEATURE_VERSION,
        "libraries": {name: importlib.metadata.version(name) for name in _LIBRARIES},
        "formats": {name: importlib.metadata.version(name) for name in trained.libraries},
        "metrics": trained.metrics,
        "report": trained.report,
    }
    with registry.draft() as folder:
        for part in PARTS:
            joblib.dump(getattr(trained, part), Path(folder, f"{part}.joblib"))
        return registry.publish(project, version, Path(folder), card)


def load(
    registry: Registry, project: str, version: int, checksum: str, *parts: str
) -> tuple[dict[str, Any], list[Arrays]]:
    """Load a version's card and the named `PARTS`. Raise Damaged, or Outdated after an upgrade."""
    card = registry.read_card(project, version, checksum)
    if card["feature_version"] != FEATURE_VERSION:
        raise Outdated("it was trained with another tokenizer")
    for name, needed in card.get("formats", {}).items():
        if (found := installed_version(name)) != needed:
            raise Outdated(f"it was stored by {name} {needed}, and this machine has {found or 'none'}")
    names = [f"{part}.joblib" for part in parts]
    paths = [registry.verified_path(project, version, name, card["checksums"][name]) for name in names]
    return card, [joblib.load(path, mmap_mode="r") for path in paths]


def load_trained(registry: Registry, project: str, version: int, checksum: str) -> Trained:
    """Load all of a version, as the gate and the review queue need it."""
    card, (vectorizer, model, validation) = load(registry, project, version, checksum, *PARTS)
    return Trained(
        vectorizer, model, validation, card["metrics"], card["report"], tuple(card.get("formats", ()))
    )


def load_scorer(registry: Registry, kind: Kind, project: str, version: int, checksum: str) -> Scorer:
    """Load the part of a version that answers documents."""
    _, arrays = load(registry, project, version, checksum, "vectorizer", "model")
    return build_scorer(kind, *arrays)
