"""Prints an analysis in the terminal."""

import collections
import shlex

from classmark import figures
from classmark.figures.kinds import Bars, Dendrogram, Figure, Scatter, Table
from classmark.figures.labels import shorten
from classmark.messages.analyses import Analysis
from classmark_cli.output import terminal

_TREE_COLUMNS = 32
_NAME_PIXELS = 340  # about 44 columns
_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
_STROKES = " ───│┘└┴│┐┌┬│┤├┼"  # indexed by the sum of the directions that a character connects


def print_analysis(analysis: Analysis, *, has_page: bool) -> None:
    """Print an analysis's tables, bars and tree as text. Scatter plots are only on its HTML page."""
    shown = figures.for_analysis(analysis)
    for figure in shown:
        if not isinstance(figure, Scatter):
            terminal.line(f"{figure.title}. {figure.explanation}".strip())
            _print_figure(figure)
            terminal.line("")
    result = analysis.result or {}
    for note in result.get("notes", []):
        terminal.line(note)
    if analysis.type == "compare" and result["rows"]:
        best = result["rows"][0]
        choice = ["--method", best["method"], "--features", ",".join(best["features"]) or "default"]
        terminal.line(f"To serve the best: {shlex.join(['classmark', 'train', analysis.project, *choice])}")
    if not has_page and not all(isinstance(figure, Table) for figure in shown):
        terminal.note("For the plots, add -o FILE.html, or open Analyses in the console.")


def _print_figure(figure: Figure) -> None:
    match figure:
        case Table():
            terminal.table(figure.columns, figure.items)
        case Bars():
            rows = ([panel.name, ", ".join(label for label, _ in panel.bars)] for panel in figure.items)
            terminal.table(figure.columns, rows)
        case Dendrogram():
            for leaf, branches in zip(figure.order(), _draw_branches(figure), strict=True):
                name, group = figure.items[leaf]
                terminal.line(f"{branches} {shorten(name, _NAME_PIXELS)}{f' [{group}]' if group else ''}")


def _draw_branches(tree: Dendrogram) -> list[str]:
    """Draw a dendrogram in box characters, one string for each leaf.

    The root is on the left, so that names of any width leave the lines straight.
    """
    rows = {leaf: row for row, leaf in enumerate(tree.order())}
    positions = [(rows[leaf], _TREE_COLUMNS) for leaf in range(len(rows))]
    highest = max((merge.height for merge in tree.merges), default=0) or 1
    sides: dict[tuple[int, int], int] = collections.defaultdict(int)
    for left, right, height in tree.merges:
        joint = round((_TREE_COLUMNS - 1) * (1 - height / highest))
        for row, column in (positions[left], positions[right]):
            for between in range(min(joint, column), max(joint, column)):
                sides[row, between] |= _RIGHT
                sides[row, between + 1] |= _LEFT
        for row in range(positions[left][0], positions[right][0]):
            sides[row, joint] |= _DOWN
            sides[row + 1, joint] |= _UP
        positions.append(((positions[left][0] + positions[right][0]) // 2, joint))
    return ["".join(_STROKES[sides[row, at]] for at in range(_TREE_COLUMNS)) for row in range(len(rows))]
