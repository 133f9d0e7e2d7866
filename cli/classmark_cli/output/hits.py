"""Prints the documents that a search found, each with its answer."""

import shutil
from collections.abc import Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from classmark.messages.documents import StoredDocument
from classmark.writers.documents import answer_cells
from classmark_cli.output import terminal


def print_hits(documents: Sequence[StoredDocument]) -> None:
    """Print a line for each document: its date, its answer, its id, and its title or first words."""
    if not documents:
        terminal.note("No document matches.")
        return
    answers = list(map(answer_cells, documents))
    rows = [
        {
            "date": (document.date or document.time.isoformat())[:10],
            "status": answer.get("status", ""),
            "answer": _shortened(_answer_text(answer), 40),
            "story": answer.get("story", ""),
            "id": _shortened(document.id, 40),
        }
        for document, answer in zip(documents, answers, strict=True)
    ]
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    taken = sum(2 + max(len(name), *(cell_len(row[name]) for row in rows)) for name in columns)
    room = max(20, shutil.get_terminal_size((120, 0)).columns - taken - 1)
    subjects = (_shortened(one.title or one.text or one.url or "", room) for one in documents)
    terminal.table(
        [*columns, "document"],
        ([*(row[name] for name in columns), subject] for row, subject in zip(rows, subjects, strict=True)),
    )


def _answer_text(cells: Mapping[str, str]) -> str:
    if "guess" in cells:
        return cells.get("labels") or f"{cells['guess']}?"
    return cells.get("cluster") or cells.get("cluster_id", "")


def _shortened(text: str, width: int) -> str:
    text = " ".join(terminal.printable(text[:400]).split())
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."
