"""An analysis as a few general figures, which the terminal, the page and the console all show."""

import importlib

from classmark.figures.kinds import Figure
from classmark.messages.analyses import Analysis


def of(analysis: Analysis) -> list[Figure]:
    """Those that have something to show. The analysis is done."""
    drawn = importlib.import_module(f"classmark.figures.types.{analysis.type}").figures(analysis.result)
    return [figure for figure in drawn if figure.items]
