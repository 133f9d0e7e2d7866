"""Lays out a job's results for a file: as JSON, or as cells beside the input's own columns."""

from collections.abc import Mapping
from typing import Any

from classmark.messages.jobs import Result
from classmark.readers import Record
from classmark.writers.files import Output

_PREFIX = "result_"
_ALWAYS = {
    "categories": ("status", "labels", "guess", "score", "model", "error"),
    "clusters": ("status", "cluster", "cluster_id", "score", "model", "error"),
}
_DETAILS = ("scores", "duplicate_of", "final_url", "explanation", "similar", "language", "text")
_RESULT_NAMES = {*_ALWAYS["categories"], *_ALWAYS["clusters"], *_DETAILS, "theme", "source"}


class _Score(float):
    """A number that has four decimals where it is written as text."""

    def __str__(self) -> str:
        return f"{self:.4f}"


_NUMBERS = {"score": _Score, "model": int, "cluster_id": int, "story": int}


def result_output(*, all_scores: bool, with_places: bool = False) -> Output[tuple[Record, Result]]:
    """Return how records with their results are written.

    `all_scores` adds a column with every score of a result, as for `--top`. `with_places` adds one with the
    row's place in the input, such as its sheet and row number.
    """
    answers: dict[str, object] = {}  # the result's columns that some row has

    def to_cells(item: tuple[Record, Result]) -> dict[str, object]:
        answer = with_numbers(result_cells(item[1], all_scores=all_scores))
        if with_places:
            answer["source"] = item[0].place
        answers.update(answer)
        own = _input_cells(item[0])
        if _PREFIX + "status" in own:  # an earlier run's results are replaced
            own = {column: cell for column, cell in own.items() if not _is_result_column(column)}
        return own | {_PREFIX + name: cell for name, cell in answer.items()}

    def order_columns(seen: list[str]) -> list[str]:
        usual = _ALWAYS["clusters" if "cluster_id" in answers and "guess" not in answers else "categories"]
        headings = [_PREFIX + name for name in dict.fromkeys([*usual, *answers])]
        return [column for column in seen if column not in headings] + headings

    return Output(lambda item: item[1], to_cells, order_columns)


def row_with_result(item: tuple[Record, Result]) -> dict[str, Any]:
    """Return a record as the JSON object that it was, with its result under `result`."""
    record, result = item
    return {**(record.row or record.document or {"source": record.place}), "result": result}


def result_cells(result: Result, *, all_scores: bool = False) -> dict[str, str]:
    """Return a result's cells by name, without the empty ones."""
    best = result.scores[0] if result.scores else None
    nearest = best or result.cluster
    scores = result.scores if all_scores else None
    cells = {
        "status": result.status,
        "labels": "; ".join(result.labels or ()),
        "guess": best["label"] if best else "",
        "cluster": result.cluster["name"] if result.cluster else "",
        "score": f"{nearest['score']:.4f}" if nearest else "",
        "model": str(result.model or ""),
        "error": result.error.message if result.error else "",
        "cluster_id": str(result.cluster["id"]) if result.cluster else "",
        "theme": result.cluster["theme"]["name"] if result.cluster and "theme" in result.cluster else "",
        "scores": "; ".join(f"{each['label']}: {each['score']:.4f}" for each in scores or ()),
        "duplicate_of": result.duplicate_of,
        "final_url": result.final_url,
        "explanation": ", ".join(term["term"] for term in result.explanation or ()),
        "language": result.language,
        "similar": "; ".join(near["id"] for near in result.similar or ()),
        "text": result.text,
    }
    return {name: cell for name, cell in cells.items() if cell}


def with_numbers(answer: Mapping[str, str]) -> dict[str, object]:
    """Return an answer's cells with its score and ids as numbers, by which a spreadsheet can sort."""
    return {name: _NUMBERS.get(name, str)(cell) for name, cell in answer.items()}


def _is_result_column(column: str) -> bool:
    name = column.removeprefix(_PREFIX)
    return name != column and name in _RESULT_NAMES


def _input_cells(record: Record) -> dict[str, object]:
    """Return the input's own cells, which go before the result's columns.

    For a table these are the cells of the record's row, or none if the row could not be read. For other input
    they are `source` (the record's place) and the document's id, URL, title and date, plus its text unless it
    has metadata.
    """
    row: Mapping[str, Any] | None = record.row
    if row is None and record.layout is None:
        document = record.document or {}
        kept = ("id", "url", "title", "date", *(() if "metadata" in document else ("text",)))
        row = {"source": record.place} | {name: value for name, value in document.items() if name in kept}
    return dict(row or {})
