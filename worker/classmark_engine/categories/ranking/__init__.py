"""The model for many categories, which scores only a shortlist of them for each document."""
