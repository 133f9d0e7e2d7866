"""Clustering: training, naming, gating and serving a model of documents without labels."""
