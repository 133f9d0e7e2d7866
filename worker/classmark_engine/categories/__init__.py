"""Models that sort documents into categories.

A model has a classifier of its categories and, in a `hierarchy`, one more for each of the top levels.
A classifier has one or two heads. A head gives each document a raw score for each category, by the default
linear model (`linear`) or by a named method (`named`, `methods`), and calibrates these into probabilities.
Under the `accurate` profile it also asks a model over sentence embeddings (`embedding`) about doubtful
documents. `metadata` adds what a document's metadata says, and `rules` confine an answer to one branch.

A raw score is about 1 for a document in the category, and -1 for one outside it. The *training mix* is the
categories' shares of the labelled documents, and the *live mix* their shares of the documents that the
project is really sent. A document's *novelty* is the share of its words that the model does not know.

`training` makes a model, `stored` describes its arrays, and `scorer` serves it. `gate` decides whether a new
version may replace the serving one, and `review` picks the documents that a person should look at.
"""
