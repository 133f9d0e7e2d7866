"""Active learning: which documents a person should label or check next."""
