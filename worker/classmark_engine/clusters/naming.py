"""Names clusters and themes by their distinctive terms."""

from collections import Counter
from collections.abc import Sequence

_TERMS_IN_NAME = 3


def cluster_names(terms: Sequence[Sequence[str]], ids: Sequence[int], fallback: str = "Cluster") -> list[str]:
    """Name each cluster by its first terms. Its id is added where that name is empty or not unique."""
    joined = [", ".join(best[:_TERMS_IN_NAME]) or fallback for best in terms]
    uses = Counter([*joined, fallback])
    return [name if uses[name] == 1 else f"{name} {id_}" for name, id_ in zip(joined, ids, strict=True)]


def theme_names(
    terms: Sequence[Sequence[str]], ids: Sequence[int], of_cluster: Sequence[int], taken: Sequence[str]
) -> list[str]:
    """Name each theme by its first terms, adding another term or its id if a cluster already has that name.

    `of_cluster` has each cluster's theme, and `taken` each cluster's name. A theme that holds only one
    cluster may share that cluster's name, since they have the same documents.
    """
    names = cluster_names(terms, ids, "Theme")
    for theme, name in enumerate(names):
        others = taken
        if of_cluster.count(theme) == 1:
            others = [one for one, own in zip(taken, of_cluster, strict=True) if own != theme]
        if name.casefold() in map(str.casefold, others):
            extra = terms[theme][_TERMS_IN_NAME:]
            names[theme] = f"{name}, {extra[0]}" if extra else f"{name} (theme {ids[theme]})"
    return names
