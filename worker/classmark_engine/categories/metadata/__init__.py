"""Reads documents' metadata, for rules and as features (the `metadata_features` setting)."""
