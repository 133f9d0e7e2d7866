"""Readers of written documents: plain text, PDF, Word and e-mail."""
