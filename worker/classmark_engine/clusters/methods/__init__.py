"""One module for each method, with `fit(task) -> StoredRule`. An agglomerative one has `tree` too."""
