"""Tokenization, vocabularies, stop words and keywords."""
