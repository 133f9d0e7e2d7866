"""Which columns of a table hold the text, the labels and the other fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from classmark.errors import Invalid
from classmark.readers.columns.names import ROLE_OF, plain, unnumbered
from classmark.readers.records import Layout, ReadOptions

Rows = Sequence[Mapping[str, Any]]
CONTENT = ("text", "html", "title", "url")
_PROSE_LENGTH = 60  # mean characters a cell


class UnclearColumns(Invalid):
    """Carries the table, so that a form can offer its columns."""

    def __init__(self, cause: str, option: str, columns: Sequence[str], rows: Rows) -> None:
        listed = ", ".join(column[:40] for column in columns[:60])
        super().__init__("unclear_columns", f"{cause}. Its columns are {listed}. Choose with {option}.")
        self.columns, self.rows = tuple(columns), rows


def find_layout(name: str, columns: Sequence[str], rows: Rows, options: ReadOptions) -> Layout:
    """The roles of a table's columns, from their names and its first rows."""

    def given(wanted: str, option: str) -> str:
        matches = [wanted] if wanted in columns else [c for c in columns if plain(c) == plain(wanted)]
        if not matches:
            raise UnclearColumns(f"{name} has no column {wanted}", option, columns, rows)
        return matches[0]

    roles: dict[str, tuple[str, ...]] = {}
    if options.text_columns:
        roles["text"] = tuple(given(column, "--text-column") for column in options.text_columns)
    if options.label_column:
        roles["labels"] = (given(options.label_column, "--label-column"),)
    free = [column for column in columns if not any(column in taken for taken in roles.values())]

    for role, named in _by_usual_names(free, rows).items():
        wants_labels = options.labelled and (options.needs_labels or len(named) == 1)
        if role in roles or (role == "labels" and not wants_labels):
            continue
        if len(named) > 1 and role in ("text", "labels"):
            word = role.removesuffix("s")
            cause = f"{name} has several columns that could be the {word} ({', '.join(named)})"
            raise UnclearColumns(cause, f"--{word}-column", columns, rows)
        roles[role] = (named[0],)

    if "text" not in roles and "html" not in roles:
        others = [column for column in free if plain(column) not in ROLE_OF]
        prose = [column for column in others if _is_prose(column, rows)]
        described = "title" in roles or "url" in roles
        if len(prose) == 1 and len(free) > len(others):  # a usual name shows that the header is one
            roles["text"] = (prose[0],)
        elif prose or not (described or roles.keys() >= {"id", "labels"}):
            raise UnclearColumns(f"{name} has no clear text column", "--text-column", columns, rows)

    # Jira calls a ticket's title its summary, and repeats a column for each further label.
    for column in free:
        if plain(column) == "summary" and column not in roles.get("text", ()):
            roles.setdefault("title", (column,))
    if "labels" in roles:
        roles["labels"] += tuple(c for c in free if c != unnumbered(c) == roles["labels"][0])
    return Layout(tuple(columns), roles)


def _by_usual_names(columns: Sequence[str], rows: Rows) -> dict[str, list[str]]:
    """For each role, the columns with its surest name. One that has values beats one that has none."""
    ranked: dict[str, dict[tuple[bool, int], list[str]]] = {}
    for column in columns:
        if usual := ROLE_OF.get(plain(column)):
            role, rank = usual
            empty = all(row.get(column) in (None, "") for row in rows)
            # A column such as "Article" or "Comment" may hold numbers or rare remarks beside the real text.
            if role != "text" or rank < 2 or not _outweighed(column, columns, rows):
                ranked.setdefault(role, {}).setdefault((empty, rank), []).append(column)
    return {role: ranks[min(ranks)] for role, ranks in ranked.items()}


def _outweighed(column: str, columns: Sequence[str], rows: Rows) -> bool:
    """By far more prose in another column, which is not the replies to a description."""
    length, is_description = _length(column, rows), ROLE_OF[plain(column)] == ROLE_OF["description"]
    return any(
        ROLE_OF.get(plain(other), ("text",))[0] == "text"
        and not (is_description and plain(unnumbered(other)) == "comment")
        and _length(other, rows) > 3 * length
        and _is_prose(other, rows)
        for other in columns
    )


def _length(column: str, rows: Rows) -> int:
    return sum(len(cell) for row in rows if isinstance(cell := row.get(column), str))


def _is_prose(column: str, rows: Rows) -> bool:
    cells = [cell for row in rows if isinstance(cell := row.get(column), str) and "://" not in cell[:10]]
    return sum(map(len, cells)) > _PROSE_LENGTH * len(rows)
