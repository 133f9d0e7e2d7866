"""Reads a scheme from a table whose rows give parents, levels or paths.

IAB's TSV names each row's parent. IPTC's workbook is an outline. Annif's vocabularies are flat.
"""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from classmark import limits
from classmark.readers.columns.grid import SAMPLE_ROWS
from classmark.readers.columns.labels import flag, whole_number
from classmark.readers.schemes.columns import Columns, Grid, TextRow, find_columns
from classmark.readers.schemes.concepts import Concept, SchemeFile, to_scheme
from classmark.schemes import SEPARATOR, fold, invalid_scheme, too_many_categories

ADVICE = "Give a table with the column category, and any of description, id, parent and aliases."
_URI = re.compile(r"<\S+>|https?://\S+")
_NO_PARENT = {"", "0", "-", "-1", "null", "none", "nan", "n/a", "na"}  # unless a row has that id or name
_MAX_ROWS = 2 * limits.SCHEME_CATEGORIES  # some may be retired or repeated


def read(name: str, grid: Grid, language: str | None) -> SchemeFile:
    """Read a table's rows as a scheme."""
    top = list(itertools.islice(grid.rows, SAMPLE_ROWS))
    if not top:
        return SchemeFile([], False, [])
    if grid.header:
        columns = find_columns(name, grid.header, [cells for _, cells in top], language)
    else:
        columns, top = _without_known_header(name, top, language)
    if not (columns.name or columns.levels):
        raise invalid_scheme(f"{name} has no column of names. {ADVICE}")
    rows = list(itertools.islice(itertools.chain(top, grid.rows), _MAX_ROWS + 1))
    if len(rows) > _MAX_ROWS:
        raise too_many_categories()
    # A repeated header is where two exports were joined.
    rows = [(place, cells) for place, cells in rows if cells != grid.header]
    _check_widths(rows, len(grid.header or ()))
    has_parents = any(_first(cells, columns.parent) for _, cells in rows)
    concepts = _by_parents(rows, columns) if has_parents and columns.name else _by_paths(rows, columns)
    has_levels = bool(has_parents or columns.levels) and any(concept.parents for concept in concepts)
    return to_scheme(concepts, closed=has_levels or any(c.id for c in concepts), notes=columns.notes)


def _without_known_header(
    name: str, top: list[TextRow], language: str | None
) -> tuple[Columns, list[TextRow]]:
    """Work out the columns of a table with no known header. Return them and `top` without its heading rows.

    The table may be Annif's TSV (URI, name, notation), a list of names, or a column for each level.
    """
    widths = [max(at for at, cell in enumerate(cells, 1) if cell) for _, cells in top]
    if max(widths) == 1:
        if _URI.match(top[0][1][0]):
            raise invalid_scheme(f"{top[0][0]} should have a tab and a name after its URI.")
        return Columns(name=[0]), top
    top = top[next(at for at, width in enumerate(widths) if width > 1) :]  # without the titles
    firsts = [cells[0] for _, cells in top]
    if _URI.fullmatch(firsts[0]):
        return Columns(id=[0], name=[1], aliases=[2]), top
    columns = find_columns(name, top[0][1], [cells for _, cells in top[1:]], language)
    # Names such as "product" and "issue" pass for a header if other values of the first column recur.
    is_grouped = len(set(firsts)) < len(firsts) and firsts[0] not in firsts[1:]
    if not (is_grouped and columns.levels):
        raise invalid_scheme(
            f"{name} has no header that says what its columns hold. {ADVICE} "
            "Columns of levels are called level 1, level 2 and so on."
        )
    return columns, top[1:]


def _check_widths(rows: Iterable[TextRow], width: int) -> None:
    for place, cells in rows:
        if width and any(cells[width:]):
            raise invalid_scheme(f"{place} has more cells than the header. Put a text with commas in quotes.")


def _first(cells: Sequence[str], positions: Iterable[int]) -> str:
    return next((cells[at] for at in positions if at < len(cells) and cells[at]), "")


def _as_id(cell: str) -> str:
    """Spell an id as a document's label is spelled: 7 for 7.0, and a URI without its brackets."""
    return whole_number(cell.strip("<>"))


def _several(cell: str) -> list[str]:
    """Split a cell at the first of these separators that it has: bar, line break, semicolon, comma."""
    mark = next((mark for mark in "|\n;" if mark in cell), ",")
    return list(filter(None, map(str.strip, cell.split(mark))))


def _concepts(rows: Iterable[TextRow], columns: Columns) -> Iterator[tuple[Concept, list[str]]]:
    """Yield each row's concept, without parents, and its cells."""
    places: dict[str, str] = {}
    for place, cells in rows:
        given_id, retired = _first(cells, columns.id), _first(cells, columns.retired)
        concept = Concept(
            place=place,
            name=_first(cells, columns.name),
            id=_as_id(given_id),
            description=_first(cells, columns.description),
            aliases=[alias for at in columns.aliases for alias in _several(_first(cells, [at]))],
            retired=bool(retired) and flag(retired) is not False,
        )
        if concept.id and places.setdefault(concept.id, place) != place:
            raise invalid_scheme(f"{place} repeats the id {concept.id!r} of {places[concept.id]}.")
        if not (concept.name or concept.retired or _first(cells, columns.levels)):
            if not _URI.fullmatch(given_id):
                raise invalid_scheme(f"{place} has no name.")
            concept.retired = True  # Annif keeps the URI of a subject that has gone
        yield concept, cells


def _by_parents(rows: Iterable[TextRow], columns: Columns) -> list[Concept]:
    """Link rows by a column that gives each one's parents by id, path or name."""
    parent_cells = {concept: _first(cells, columns.parent) for concept, cells in _concepts(rows, columns)}
    by_id = {concept.id: [concept] for concept in parent_cells if concept.id}
    by_name = collections.defaultdict[str, list[Concept]](list)
    for concept, cell in parent_cells.items():
        by_name[fold(concept.name)].append(concept)
        if cell:
            by_name[fold(cell + SEPARATOR + concept.name)].append(concept)

    def named(text: str) -> list[Concept]:
        return by_id.get(_as_id(text)) or by_name.get(fold(text), [])

    for concept, cell in parent_cells.items():
        if not cell or (not named(cell) and _as_id(cell).lower() in _NO_PARENT):
            continue
        parts = _several(cell)
        for text in parts if not named(cell) and any(map(named, parts)) else [cell]:
            found = named(text)[:3]
            found = [other for other in found if other is not concept] or found  # "Music" below "Music"
            if len(found) != 1:
                cause = "fits several rows. Give its id or path" if found else "is in no row"
                raise invalid_scheme(f"{concept.place} has the parent {text!r}, which {cause}.")
            concept.parents += found
    return list(parent_cells)


def _by_paths(rows: Iterable[TextRow], columns: Columns) -> list[Concept]:
    """Link rows by their paths, and add the parents that have no row. A row that is repeated counts once."""
    paths: dict[Concept, list[str]] = {}
    by_path: dict[tuple[str, ...], Concept] = {}
    levels: list[str] = []
    for concept, cells in _concepts(rows, columns):
        levels = _levels(concept, [_first(cells, [at]) for at in columns.levels], levels)
        if columns.levels_are_codes or (levels and fold(concept.name) in ("", fold(levels[-1]))):
            path = levels
        else:
            path = levels + " ".join(concept.name.split()).split(SEPARATOR)
            path = levels if path == levels * 2 else path  # the path is in a column of its own too
        concept.name = concept.name if columns.levels_are_codes else path[-1]
        first = by_path.setdefault(tuple(map(fold, path)), concept)
        if first is concept or concept.id or _details(concept) not in (_details(first), ("", [])):
            paths[concept] = path

    concepts = []
    for concept, path in paths.items():
        if len(path) > limits.PATH_LEVELS:
            raise invalid_scheme(f"{concept.place} is more than {limits.PATH_LEVELS} levels deep.")
        concepts.append(child := concept)
        for depth in range(len(path) - 1, 0, -1):
            implied = Concept(place=concept.place, name=path[depth - 1])
            parent = by_path.setdefault(tuple(map(fold, path[:depth])), implied)
            child.parents = [parent]
            if parent is not implied:
                break
            concepts.append(child := implied)
        if len(concepts) > _MAX_ROWS:
            raise too_many_categories()
    return concepts


def _details(concept: Concept) -> tuple[str, Sequence[str]]:
    return concept.description, concept.aliases


def _levels(concept: Concept, cells: list[str], above: list[str]) -> list[str]:
    """Return a row's levels. Those that it leaves blank at the start are as in the row `above`."""
    filled = [at for at, cell in enumerate(cells) if cell]
    if not filled:
        return []
    levels = above[: filled[0]] + cells[filled[0] : filled[-1] + 1]
    if len(levels) <= filled[-1] or not all(levels):
        raise invalid_scheme(f"{concept.place} skips a level, so {cells[filled[-1]]!r} has no parent.")
    return levels
