"""One module a method. Each has `fit(task: Task) -> StoredRule`; an agglomerative one has its `tree` too."""
