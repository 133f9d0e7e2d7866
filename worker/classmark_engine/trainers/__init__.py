"""The trainer for each kind of project that trains."""

from classmark_engine.contract import Trainer


def find(kind: str) -> Trainer:
    """The module that trains and gates a kind of model. It is imported only now, since that takes seconds."""
    if kind == "clusters":
        from classmark_engine.trainers import clusters

        return clusters
    from classmark_engine.trainers import categories

    return categories
