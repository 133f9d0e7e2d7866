"""Turns an analysis's result into tables and plots, for the terminal, the HTML page and the console."""

import importlib

from classmark.figures.kinds import Figure
from classmark.messages.analyses import Analysis


def for_analysis(analysis: Analysis) -> list[Figure]:
    """Return the figures of a finished analysis, leaving out the empty ones."""
    drawn = importlib.import_module(f"classmark.figures.types.{analysis.type}").figures(analysis.result)
    return [figure for figure in drawn if figure.items]
