"""Writes results and stored documents as tables or JSON, for the command's `-o` and for downloads."""
