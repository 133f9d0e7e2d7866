"""Prints the documents that a search found, or writes them to a file, each with its answer."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from rich.cells import cell_len, set_cell_size

from classmark import Client
from classmark.messages.documents import StoredDocument
from classmark_cli.output import terminal
from classmark_cli.output.document_files import write_items
from classmark_cli.output.output_files import Output, value_cell

_OWN = ("id", "date", "time", "title", "url", "labels")
_ANSWER = ("status", "labels", "guess", "cluster", "cluster_id", "story", "score", "model")
_COLUMNS = (*_OWN, *(f"result_{name}" for name in _ANSWER), "metadata", "text", "html")
_ALWAYS = ("id", "result_status", "text")


def cluster_names(client: Client, project: str) -> dict[str, str] | None:
    """Return the name of each cluster by its id, or None if the project's answers are categories."""
    found = client.project(project)
    if found.capabilities.uses_labels:
        return None
    clusters = client.clusters(project).clusters if found.model or not found.capabilities.trains else []
    return {str(cluster.id): cluster.name for cluster in clusters}


def print_hits(documents: Sequence[StoredDocument], names: Mapping[str, str] | None) -> None:
    """Print a line for each document: its date, its answer, its id, and its title or first words."""
    if not documents:
        terminal.note("No document matches.")
        return
    answers = [_answer_cells(document, names) for document in documents]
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


def write_hits(path: Path, documents: Iterable[StoredDocument], names: Mapping[str, str] | None) -> None:
    """Write the documents to a file. In a table, the answer's columns are named as `assign` names them."""

    def to_cells(document: StoredDocument) -> dict[str, str]:
        fields = msgspec.to_builtins(document).items()
        own = {name: value_cell(value) for name, value in fields if name in _COLUMNS}
        return own | {f"result_{name}": cell for name, cell in _answer_cells(document, names).items()}

    def order_columns(seen: list[str]) -> list[str]:
        return [name for name in _COLUMNS if name in seen or name in _ALWAYS]

    write_items(path, documents, Output[StoredDocument](lambda document: document, to_cells, order_columns))


def _answer_cells(document: StoredDocument, names: Mapping[str, str] | None) -> dict[str, str]:
    """Return the cells of a document's answer by name, without the empty ones."""
    if (answer := document.prediction) is None:
        return {}
    cells = {
        "status": "ok" if answer.sure else "unsure",
        "story": str(answer.story or ""),
        "score": f"{answer.score:.4f}",
        "model": str(answer.model or ""),
    }
    if names is None:
        cells |= {"labels": "; ".join(answer.labels), "guess": answer.label}
    else:
        cells |= {"cluster": names.get(answer.label, ""), "cluster_id": answer.label}
    return {name: cell for name, cell in cells.items() if cell}


def _answer_text(cells: Mapping[str, str]) -> str:
    if "guess" in cells:
        return cells.get("labels") or f"{cells['guess']}?"
    return cells.get("cluster") or cells.get("cluster_id", "")


def _shortened(text: str, width: int) -> str:
    text = " ".join(terminal.printable(text[:400]).split())
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."
