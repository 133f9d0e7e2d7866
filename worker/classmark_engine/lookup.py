"""Finds a method, a feature view or an analysis by name, and imports it only when it is asked for."""

import importlib
import pkgutil
from typing import Any

from classmark_engine.contract import EngineError

EXTRAS = {  # the pip extra that installs each optional module
    "lightgbm": "boosting",
    "torch": "deep",
    "safetensors": "entities",
    "textblob": "grammar",
    "gensim": "word2vec",
}


def names(package: str) -> list[str]:
    """List the entries of an engine package, one for each module: `naive_bayes.py` is `naive-bayes`."""
    path = importlib.import_module(f"classmark_engine.{package}").__path__
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(path)]


def find(package: str, name: str) -> Any:
    """Import and return the module of the entry `name`, or raise an error that lists the known names."""
    if name not in (known := names(package)):
        raise EngineError(f"There is no {name!r}. Choose from {', '.join(known)}.")
    return imported(f"classmark_engine.{package}.{name.replace('-', '_')}", name)


def imported(module: str, entry: str) -> Any:
    """Import a module that `entry` needs. If a library is missing, the error names the extra to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        extra = entry if entry in EXTRAS.values() else EXTRAS.get(str(error.name).partition(".")[0])
        remedy = f'In classmark\'s source folder, run: pip install ".[{extra}]"' if extra else "Install it."
        raise EngineError(f"`{entry}` needs {error.name}, which is missing here. {remedy}") from None
