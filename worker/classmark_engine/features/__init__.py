"""Feature extraction: turns documents into matrices, in the ways that the `features` setting names."""
