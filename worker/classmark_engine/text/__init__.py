"""Text processing: tokenization, vocabularies, IDF, stop words, stemming, phrases and keywords."""
