"""Prints results as aligned lines, as they come."""

import re
import shutil
import sys

from rich.cells import cell_len, set_cell_size

from classmark.client.streaming import RecordResults
from classmark.messages.jobs import Result
from classmark.readers import Record
from classmark.readers.records import with_place
from classmark.writers.results import result_cells
from classmark_cli.output import terminal

_DETAILS = ("scores", "duplicate_of", "explanation", "similar", "language", "text")


class ResultListing:
    """Prints results as a table, batch by batch. The first batch sets the width of the answer column."""

    def __init__(self, *, all_scores: bool = False) -> None:
        self._all_scores = all_scores
        self._width = shutil.get_terminal_size((120, 0)).columns - 1
        self._answer_width = 0

    def write(self, answered: RecordResults) -> None:
        rows = [
            (record, result, result_cells(result, all_scores=self._all_scores)) for record, result in answered
        ]
        if not self._answer_width:
            self._answer_width = min(40, max(8, *(cell_len(_answer(cells)) for *_, cells in rows)))
            self._print_row(
                "status",
                "cluster" if any("cluster" in cells for *_, cells in rows) else "category",
                "score",
                "document",
            )
        for record, result, cells in rows:
            if result.error:
                terminal.line(f"error   {with_place(record.place, result.error.message)}")
                continue
            self._print_row(result.status, _answer(cells), _score(result, cells), _subject(record, result))
            if "guess" in cells and "cluster" in cells:
                terminal.line(f"        story {cells['cluster_id']}: {cells['cluster']}")
            for name in _DETAILS:
                if name in cells:
                    terminal.line(f"        {name.replace('_', ' ')}: {cells[name]}")
        sys.stdout.flush()

    def _print_row(self, status: str, answer: str, score: str, subject: str) -> None:
        answer = terminal.printable(answer)
        start = f"{status:6}  {answer}{' ' * (self._answer_width - cell_len(answer))}  {score:>5}  "
        subject, room = terminal.printable(subject), max(20, self._width - cell_len(start))
        print(start + (subject if cell_len(subject) <= room else set_cell_size(subject, room - 3) + "..."))


def _answer(cells: dict[str, str]) -> str:
    if "labels" in cells or "guess" not in cells:
        return cells.get("labels") or cells.get("cluster", "")
    return f"{cells['guess']}?"


def _score(result: Result, cells: dict[str, str]) -> str:
    """Return the top score as text, or "" if the answer is not the top-scoring label but, say, its parent."""
    return "" if result.labels and cells.get("guess") not in result.labels else cells.get("score", "")[:-2]


def _subject(record: Record, result: Result) -> str:
    """Return what a person would know the document by: its file, title, URL or first words."""
    document = record.document or {}
    if record.row is None and "metadata" in document:  # a file of its own
        return record.place
    return re.sub(r"\s+", " ", (result.title or result.url or document.get("text") or record.place)[:400])
