"""Models that sort documents into categories.

A model has one or two heads. A head gives each document a raw score for each category, by the default linear
model (`linear`) or by a named method (`named`, `methods`), and calibrates these into probabilities. Under the
`accurate` profile it also asks a model over sentence embeddings (`embedding`) about doubtful documents.

`training` makes a model, `stored` describes its arrays, and `scorer` serves it. `gate` decides whether a new
version may replace the serving one, and `review` picks the documents that a person should look at.
"""
