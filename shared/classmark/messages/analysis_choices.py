"""The allowed values of analyses' options. It imports no msgspec, so that `classmark --help` stays quick."""

from typing import Literal

Type = Literal["compare", "terms", "words", "topics", "tree", "map"]
Measure = Literal["chi2", "importance", "tfidf"]
Counting = Literal["corpus", "share", "count"]
Leaves = Literal["groups", "documents"]
Linkage = Literal["single-link", "complete-link", "average-link", "group-average", "ward"]
