"""The words that analyses' options take. It imports nothing, so that the command's help stays instant."""

from typing import Literal

Type = Literal["compare", "terms", "words", "topics", "tree", "map"]
Measure = Literal["chi2", "importance", "tfidf"]
Counting = Literal["corpus", "share", "count"]
Leaves = Literal["groups", "documents"]
Linkage = Literal["single-link", "complete-link", "average-link", "group-average", "ward"]
