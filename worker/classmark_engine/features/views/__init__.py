"""One module for each view, with `fit(texts, choices) -> Arrays` and a `View` built from those arrays."""
