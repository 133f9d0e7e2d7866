"""One module a view. Each has `fit(texts, choices) -> Arrays`, and a `View` built from those arrays."""
