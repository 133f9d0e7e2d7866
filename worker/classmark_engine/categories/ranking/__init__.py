"""The ranker: the model for many categories, which scores only a shortlist of them for each document.

`shortlist` picks the categories from several *sources*, such as similar training documents and matching
names. A *place* is a position on a shortlist, and its *signals* are the features that speak for the category
there. `svm` adds linear models' scores to the signals, and `combiner` turns them into a probability.
"""
