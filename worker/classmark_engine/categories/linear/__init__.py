"""The default model: linear SVMs over TF-IDF features."""
