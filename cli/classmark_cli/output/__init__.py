"""Printing results and reports, and writing them to files."""
