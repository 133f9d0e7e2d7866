"""The trainer for each kind of project that trains."""

from classmark_engine.contract import Trainer


def find(kind: str) -> Trainer:
    """Return the module that trains and gates a kind of model. Its import is slow, so it is done here."""
    if kind == "clusters":
        from classmark_engine.trainers import clusters

        return clusters
    from classmark_engine.trainers import categories

    return categories
