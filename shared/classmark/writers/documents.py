"""Lays out stored documents for export, with or without jobs' answers. `train` can read the files back."""

import msgspec

from classmark.messages.documents import Document, StoredDocument
from classmark.messages.llm import LLM
from classmark.writers.cells import value_cell
from classmark.writers.files import Output
from classmark.writers.results import with_numbers

_OWN = ("id", "date", "time", "title", "url", "labels", "labelled_by")
_ANSWER = ("status", "labels", "guess", "cluster", "cluster_id", "story", "score", "model")
_COLUMNS = (*_OWN, *(f"result_{name}" for name in _ANSWER), "metadata", "text", "html")


def exported(stored: StoredDocument) -> Document:
    """Return a stored document as it is exported. `labelled_by` is kept only if it is the LLM."""
    document = Document(*(getattr(stored, name) for name in Document.__struct_fields__))
    return msgspec.structs.replace(document, labelled_by=LLM if stored.labelled_by == LLM else None)


def document_output() -> Output[Document]:
    """Return how documents are written, with a column for each field that some document has."""

    def order_columns(seen: list[str]) -> list[str]:
        return [name for name in Document.__struct_fields__ if name in (*seen, "id", "text", "labels")]

    return Output(lambda document: document, _cells, order_columns)


def answered_output() -> Output[StoredDocument]:
    """Return how documents are written with their answers, whose columns are named as a result's."""

    def to_cells(document: StoredDocument) -> dict[str, object]:
        own = {name: cell for name, cell in _cells(document).items() if name in _COLUMNS}
        answer = with_numbers(answer_cells(document))
        return {**own, **{f"result_{name}": cell for name, cell in answer.items()}}

    def order_columns(seen: list[str]) -> list[str]:
        return [name for name in _COLUMNS if name in (*seen, "id", "result_status", "text")]

    return Output(lambda document: document, to_cells, order_columns)


def answer_cells(document: StoredDocument) -> dict[str, str]:
    """Return the cells of a document's answer by name, without the empty ones."""
    if (answer := document.prediction) is None:
        return {}
    cells = {
        "status": "ok" if answer.sure else "unsure",
        "story": str(answer.story or ""),
        "score": f"{answer.score:.4f}",
        "model": str(answer.model or ""),
    }
    if answer.name is None:
        cells |= {"labels": "; ".join(answer.labels), "guess": answer.label}
    else:
        cells |= {"cluster": answer.name, "cluster_id": answer.label}
    return {name: cell for name, cell in cells.items() if cell}


def _cells(document: Document) -> dict[str, str]:
    return {name: value_cell(value) for name, value in msgspec.to_builtins(document).items()}
