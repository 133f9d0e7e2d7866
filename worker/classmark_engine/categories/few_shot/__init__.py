"""The model for projects whose categories have names or descriptions, but few labelled documents or none.

Each category has a prototype, which is a direction among the sentence embeddings. `names` makes the
prototypes from the scheme, and `training` adapts them to the project's documents. `predictor` scores with
them, and `calibration` turns the scores into probabilities with constants that were fitted on public corpora.
"""
