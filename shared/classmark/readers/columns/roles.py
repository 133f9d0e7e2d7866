"""Decides which columns of a table hold the text, the labels and the other fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from classmark.errors import Invalid
from classmark.readers.columns.labels import flag, is_one_hot, parse_cell
from classmark.readers.columns.names import (
    DESCRIPTION_RANK,
    cell_text,
    count_known_names,
    normalize_name,
    role_of,
    unnumbered,
    usual_name,
)
from classmark.readers.records import LabelStyle, Layout, ReadOptions

Rows = Sequence[Mapping[str, Any]]
Roles = dict[str, tuple[str, ...]]
NO_HEADER_HINT = "If it has no header, give --no-header: the columns are then called 1, 2, 3"
_PROSE_LENGTH = 60  # mean characters a cell
_MANY_FLAGS = 5
# Label Studio adds these to each row, beside a column that the project's owner named.
_LABEL_STUDIO = {"annotation_id", "annotator", "lead_time", "created_at", "updated_at", "agreement"}


class UnclearColumns(Invalid):
    """The roles of a table's columns are unclear. It carries the columns and first rows, for a preview."""

    def __init__(self, cause: str, remedy: str, columns: Sequence[str], rows: Rows) -> None:
        listed = ", ".join(column[:40] for column in columns[:60])
        super().__init__("unclear_columns", f"{cause}. Its columns are {listed}. {remedy}.")
        self.columns, self.rows = tuple(columns), rows


class Sample:
    """A table's columns and first rows, from which its layout is worked out."""

    def __init__(self, name: str, columns: Sequence[str], rows: Rows, options: ReadOptions) -> None:
        self._name, self._columns, self._rows, self._options = name, columns, rows, options

    def find_layout(self, annotated: Sequence[str] = ()) -> Layout:
        """Assign the roles. `annotated` are the columns that the format itself marks as labels."""
        options = self._options
        roles: Roles = {}
        if options.text_columns:
            roles["text"] = tuple(self._given(name, "--text-column") for name in options.text_columns)
        if options.label_columns:
            roles["labels"] = tuple(self._given(name, "--label-column") for name in options.label_columns)
        if options.id_column and options.id_column.strip():
            roles["id"] = (self._given(options.id_column, "--id-column"),)
        free = [column for column in self._columns if not any(column in taken for taken in roles.values())]
        features = self._feature_columns() if options.feature_columns else {}
        free = [c for c in free if c not in features.values() or role_of(c) not in (None, "labels")]
        if is_label_studio := "annotation_id" in free and ("annotator" in free or "lead_time" in free):
            free = [column for column in free if column not in _LABEL_STUDIO]
        # A category's column may be called "question" or "title".
        flags = [column for column in free if self._holds_flags(column)]
        named = self._by_usual_names([c for c in free if c not in flags or role_of(c) in ("labels", "id")])
        if options.id_column is not None:
            named.pop("id", None)

        for role, columns in named.items():
            if role not in roles and role != "labels":
                roles[role] = (self._only(columns, "text") if role == "text" else columns[0],)
        if "text" not in roles and "html" not in roles:
            self._add_unnamed_text(roles, [c for c in free if c not in annotated], is_label_studio)
        for column in free:  # Jira calls a ticket's title its summary
            if normalize_name(column) == "summary" and column not in (*roles.get("text", ()), *flags):
                roles.setdefault("title", (column,))

        unused = [column for column in free if not any(column in taken for taken in roles.values())]
        style: LabelStyle = "cells"
        if len(given := roles.get("labels", ())) > 1:
            style = "flags" if all(self._holds_flags(c) or self._is_empty(c) for c in given) else "levels"
        elif not given and options.labelled:
            candidates = self._by_usual_names(annotated).get("labels") or annotated or named.get("labels")
            if not candidates and is_label_studio:
                candidates = [c for c in unused if not role_of(c) and not self._is_empty(c)]
            if candidates and (options.needs_labels or len(candidates) == 1):
                roles["labels"] = (self._only(candidates, "label"),)
            elif options.needs_labels and (categories := self._category_columns(unused)):
                roles["labels"], style = categories, "flags"
        if "labels" in roles and style == "cells":
            [first] = roles["labels"]
            roles["labels"] += tuple(c for c in free if c != unnumbered(c) == first)  # as Jira repeats it
            style = "one-hot" if is_one_hot(row.get(first) for row in self._rows) else style
        return Layout(tuple(self._columns), roles, style, features)

    def _feature_columns(self) -> dict[str, str]:
        """Map each requested feature to its column, or raise `UnclearColumns` if a needed one has none.

        A feature needs no column if it is a key in the rows' metadata, or if `needs_features` is off.
        """
        options, columns = self._options, set(map(normalize_name, self._columns))
        metadata = [row.get(c) for c in self._columns if role_of(c) == "metadata" for row in self._rows]
        held = {key for cell in map(parse_cell, metadata) if isinstance(cell, dict) for key in cell}
        return {
            name: self._given(name, "--feature-column")
            for name in options.feature_columns
            if normalize_name(name) in columns or (options.needs_features and name not in held)
        }

    def _unclear(self, cause: str, option: str) -> UnclearColumns:
        remedy = f"Choose with {option}"
        if self._options.header and count_known_names(self._columns, self._options) < 2:
            remedy += f". {NO_HEADER_HINT}"
        return UnclearColumns(f"{self._name} {cause}", remedy, self._columns, self._rows)

    def _given(self, wanted: str, option: str) -> str:
        """Return the column that an option names."""
        alike = (column for column in self._columns if normalize_name(column) == normalize_name(wanted))
        if (column := wanted if wanted in self._columns else next(alike, None)) is None:
            raise self._unclear(f"has no column {wanted}", option)
        return column

    def _only(self, candidates: Sequence[str], field: str) -> str:
        if len(candidates) > 1:
            cause = f"has several columns that could be the {field} ({', '.join(candidates)})"
            raise self._unclear(cause, f"--{field}-column")
        return candidates[0]

    def _by_usual_names(self, columns: Sequence[str]) -> dict[str, list[str]]:
        """Return, for each role, the columns whose names rank best for it. Empty columns rank last."""
        ranked: dict[str, dict[tuple[bool, int, bool], list[str]]] = {}
        for column in columns:
            if not (usual := usual_name(column)):
                continue
            # A column such as "Article" or "Comment" may hold numbers or rare remarks beside the real text.
            if usual.role != "text" or usual.rank < 2 or not self._is_outweighed(column, usual.rank, columns):
                merit = self._is_empty(column), usual.rank, usual.wrapped
                ranked.setdefault(usual.role, {}).setdefault(merit, []).append(column)
        return {role: ranks[min(ranks)] for role, ranks in ranked.items()}

    def _add_unnamed_text(self, roles: Roles, free: Sequence[str], is_label_studio: bool) -> None:
        """Guess the text column when none has a usual name, and add it to `roles`.

        It is the only column of prose, or else the only one named like `comment_text`. If there is no such
        column, raise `UnclearColumns`, unless the rows have no prose and are usable without a text: they have
        a title, a URL, or an id and labels.
        """
        others = [column for column in free if not role_of(column)]
        prose = [column for column in others if self._is_prose(column)]
        # Older versions of doccano call the text "data".
        suffixed = [c for c in prose or others if normalize_name(c).endswith("text") or c == "data"]
        suffixed = [column for column in suffixed if self._length(column) and len(column.split()) <= 3]
        is_described = "title" in roles or "url" in roles
        # Unless some column has a usual name, the supposed header may be a document, which would be lost.
        loses_no_row = len(free) > len(others) or is_label_studio or not self._options.header
        if len(prose) == 1 and loses_no_row:
            roles["text"] = (prose[0],)
        elif len(suffixed) == 1 and (prose or not is_described):
            roles["text"] = (suffixed[0],)
        elif prose or not (is_described or ("id" in roles and self._may_be_labelled(roles, free))):
            raise self._unclear("has no clear text column", "--text-column")

    def _may_be_labelled(self, roles: Roles, free: Sequence[str]) -> bool:
        return "labels" in roles or (self._options.labelled and "labels" in map(role_of, free))

    def _category_columns(self, unused: Sequence[str]) -> tuple[str, ...]:
        """Return the 0/1 columns if each stands for a category, or () if they look like other flags.

        Other flags are columns such as a ticket's "urgent" and "closed", beside a column that could hold the
        labels.
        """
        unused = [column for column in unused if not column.isdigit()]  # it has no name
        flags = [column for column in unused if self._holds_flags(column)]
        rivals = [column for column in unused if column not in flags and self._repeats_names(column)]
        set_flags = [{column for column in flags if flag(row.get(column))} for row in self._rows]
        # Categories cover every row, and none of them applies to all.
        covers_all = bool(set_flags) and all(set_flags) and not set.intersection(*set_flags)
        if any(not cell_text(row.get(column)).strip() for row in self._rows for column in flags):
            # Where a blank means no, a category that the first rows lack has an empty column.
            flags = [column for column in unused if column in flags or self._is_empty(column)]
        elif len(flags) < 2:
            return ()
        is_clear = (
            not rivals or covers_all or (any(set_flags) and sum(map(self._holds_flags, flags)) >= _MANY_FLAGS)
        )
        return tuple(flags) if len(flags) > 1 and is_clear else ()

    def _values(self, column: str) -> list[str]:
        return [text for row in self._rows if (text := cell_text(row.get(column)).strip())]

    def _is_empty(self, column: str) -> bool:
        return all(row.get(column) in (None, "") for row in self._rows)

    def _holds_flags(self, column: str) -> bool:
        """Tell whether a column holds flags such as 0/1 or yes/no.

        A column with the usual name of a field other than the labels must use digits, since "yes" could be
        its text.
        """
        values = self._values(column)
        if role_of(column) not in (None, "labels") and any(value.isalpha() for value in values):
            return False
        flags = sum(flag(value) is not None for value in values)
        # Allow for a typo or a row of totals.
        return flags > 0 and len(values) - flags <= (2 if flags >= 10 else 0)

    def _repeats_names(self, column: str) -> bool:
        """Tell whether a column could hold labels: short words, not all different."""
        names = [value for value in self._values(column) if len(value) < 60 and not value[0].isdigit()]
        return len(set(names)) < len(names) or 0 < len(names) == len(self._rows) < 10

    def _is_outweighed(self, column: str, rank: int, columns: Sequence[str]) -> bool:
        """Tell whether another column is likelier to be the text, as it has over three times as much prose.

        A "comment" column does not count against a description, since it holds the replies to a ticket.
        """
        length = self._length(column)
        return any(
            role_of(other) in (None, "text")
            and not (rank == DESCRIPTION_RANK and normalize_name(unnumbered(other)) == "comment")
            and self._length(other) > 3 * length
            and self._is_prose(other)
            for other in columns
        )

    def _length(self, column: str) -> int:
        return sum(len(cell) for row in self._rows if isinstance(cell := row.get(column), str))

    def _is_prose(self, column: str) -> bool:
        cells = (cell for row in self._rows if isinstance(cell := row.get(column), str))
        return sum(len(cell) for cell in cells if "://" not in cell[:10]) > _PROSE_LENGTH * len(self._rows)
