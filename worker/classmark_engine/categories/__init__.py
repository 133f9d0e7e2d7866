"""Learning categories from labelled documents, and assigning them."""
