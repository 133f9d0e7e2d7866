"""One module for each view, with `fit(texts, options) -> Arrays` and a `View` built from those arrays."""
