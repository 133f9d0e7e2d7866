"""The default model: a linear SVM for each category, over words, pairs of words and character n-grams."""
