"""Finds the header of a scheme's table, and what each of its columns holds."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from classmark.readers.columns.grid import HEADER_WITHIN, Row, is_title_line
from classmark.readers.columns.names import cell_text, normalize_name, role_of, split_any
from classmark.readers.schemes.concepts import choose_language
from classmark.schemes import invalid_scheme

MAX_COLUMNS = 200
# For each role, the column names that usually hold it, in order of preference.
_USUAL_NAMES = {
    "id": "newscodeuri uri uniqueid id categoryid conceptid topicid labelid identifier code categorycode key",
    "parent": "parentid parentcode parenturi parent parents parentname parentcategory broader",
    "name": "path fullpath name categoryname preflabel label category term title topic subject",
    "description": "description definition scopenote beschreibung",
    "aliases": "aliases alias synonyms synonym altlabel altlabels notation",
    "retired": "retireddate retired deprecated",
}
_ROLES = {name: role for role, names in _USUAL_NAMES.items() for name in names.split()}
_RANKS = {name: rank for rank, name in enumerate(_ROLES)}
KNOWN_NAMES = (*_ROLES, "subcategory", "level1", "level2", "tier1", "tier2")
_LEVEL = re.compile(r"(?:category)?(?:tier|level|lvl|l|category)\d{1,2}(?:newscode|name|category)?")
_SUBLEVEL = re.compile(r"(?:sub)+(?:category|categories|topic|class|group|section|product|issue|type)")
_IN_LANGUAGE = re.compile(r"(.+?)(?: ?\(|[_@])([a-z]{2,3}(?:-[a-z]+)?)\)?", re.I)  # Name (en-GB), label_fi
_PROSE_LENGTH = 40  # mean characters a cell

TextRow = tuple[str, list[str]]


class Grid(NamedTuple):
    """A table's rows that are not blank. `header` is None if no row has a usual name."""

    header: list[str] | None
    rows: Iterator[TextRow]


class Columns(NamedTuple):
    """The positions of the columns of each role. Where there are several, the first with a value counts."""

    id: Sequence[int] = ()
    parent: Sequence[int] = ()
    name: Sequence[int] = ()
    description: Sequence[int] = ()
    aliases: Sequence[int] = ()
    retired: Sequence[int] = ()
    levels: Sequence[int] = ()
    levels_are_codes: bool = False  # as in IPTC's workbook, where they only show a row's depth
    notes: Sequence[str] = ()


def has_several(opening: str) -> bool:
    """Tell whether the first line has several columns, rather than one name that may hold commas."""
    first = opening.lstrip().partition("\n")[0][:4096]
    return "\t" in first or sum(_role(cell) is not None for cell in split_any(first)) > 1


def with_header(rows: Iterator[Row]) -> Grid:
    """Find the header, which is the row with the most usual names, and skip the titles above it."""
    filled = (row for row in itertools.starmap(_as_text, rows) if any(row[1]))
    top = list(itertools.islice(filled, HEADER_WITHIN))
    names = [len({normalize_name(cell) for cell in cells if _role(cell)}) for _, cells in top]
    texts = [list(filter(None, cells)) for _, cells in top]
    # A header must have more filled cells than every row above it, titles aside. Otherwise its usual names
    # are likelier to be categories called "Subject" or "Content".
    merits = {
        at: (names[at], len(cells))
        for at, cells in enumerate(texts)
        if names[at] and all(len(above) < len(cells) or is_title_line(above) for above in texts[:at])
    }
    if merits:
        at = max(merits, key=merits.__getitem__)
        return Grid(top[at][1], itertools.chain(top[at + 1 :], filled))
    return Grid(None, itertools.chain(top, filled))


def find_columns(
    name: str, header: Sequence[str], sample: Sequence[list[str]], language: str | None
) -> Columns:
    """Assign each column its role by its name in the header.

    A column with an unknown name may be taken as the description, if it holds long texts, or else as the name
    or a level of the path.
    """
    found: dict[str, list[int]] = {}
    for position, column in enumerate(header):
        if column or any(cell for cells in sample for cell in cells[position : position + 1]):
            found.setdefault(_role(column) or "other", []).append(position)
    others, notes = found.pop("other", []), []
    prose = [
        at for at in others if sum(len("".join(c[at : at + 1])) for c in sample) > _PROSE_LENGTH * len(sample)
    ]
    if "description" not in found and len(prose) == 1 and (len(others) > 1 or "name" in found):
        found["description"] = [others.pop(others.index(prose[0]))]

    levels = sorted(found.pop("levels", []), key=lambda at: _level_number(header[at]))
    if levels and all(_SUBLEVEL.fullmatch(normalize_name(header[at])) for at in levels):
        # "Sub-issue" is below "Issue" or, failing such a column, below the nearest one of names.
        plain, names = found.get("name", []) + others, [normalize_name(column) for column in header]
        pairs = [(at, sub) for sub in levels for at in plain if names[sub].endswith(names[at] or "?")]
        pairs = pairs or [
            (at, sub) for sub in levels for at in sorted(plain, key=lambda at: abs(at - sub))[:1]
        ]
        levels = list(dict.fromkeys([*itertools.chain(*pairs), *levels]))
        found["name"] = [at for at in found.get("name", []) if at not in levels]
    elif not levels and "name" not in found:
        if "parent" in found or len(others) == 1:
            found["name"] = others[:1]
        else:
            levels = others
            notes.append(f"Reading the levels from {', '.join(header[at] for at in levels)}.")

    elif levels and _level_number(header[levels[0]]) == 2 and found.get("name"):  # "Category", "Level 2"
        levels.insert(0, found["name"].pop(0))

    tags = [_split_language(header[at])[1] for at in found.get("name", ())]
    languages = choose_language(name, tags, language) if tags else [""]
    english = [tag for tag in tags if tag.startswith("en")]
    columns = {
        role: _ranked(header, positions, languages + english * (role == "name"), role)
        for role, positions in found.items()
    }
    are_codes = any("newscode" in normalize_name(header[at]) for at in levels)
    used = {*levels, *itertools.chain(*found.values())}
    if not are_codes and (unused := [header[at] for at in others if header[at] and at not in used]):
        notes.append(f"Columns that were not read: {', '.join(unused[:10])}.")
    return Columns(**columns, levels=levels, levels_are_codes=are_codes, notes=notes)


def _level_number(column: str) -> int:
    """Return the depth that a column's name gives, as in "Tier 2" or "Sub-subcategory"."""
    digits = re.search(r"\d+", column)
    return int(digits[0]) if digits else column.lower().count("sub") + 1


def _ranked(header: Sequence[str], positions: list[int], languages: list[str], role: str) -> list[int]:
    """Return the positions of the columns to read for a role, the preferred language first.

    Only the columns with the role's most preferred name are kept, except for aliases, where all names count.
    Columns in other languages are dropped.
    """
    named = [(at, *_split_language(header[at])) for at in positions]
    fitting = [(_RANKS.get(name, len(_RANKS)), tag, at) for at, name, tag in named if tag in [*languages, ""]]
    surest = min((rank for rank, _, _ in fitting), default=0)
    kept = [(tag, at) for rank, tag, at in fitting if rank == surest or role == "aliases"]
    return [at for tag, at in sorted(kept, key=lambda pair: [*languages, ""].index(pair[0]))]


def _split_language(column: str) -> tuple[str, str]:
    """Return a column's normalized name, and the language tag after it or ""."""
    name, match = normalize_name(column), _IN_LANGUAGE.fullmatch(column)
    if (
        name not in _ROLES
        and match
        and _ROLES.get(normalize_name(match[1])) in ("name", "description", "aliases")
    ):
        return normalize_name(match[1]), match[2].lower()
    return name, ""


def _role(column: str) -> str | None:
    if not column or len(column) > 60:
        return None
    name = _split_language(column)[0]
    if _LEVEL.fullmatch(name) or _SUBLEVEL.fullmatch(name):
        return "levels"
    return _ROLES.get(name) or {"labels": "name", "text": "description"}.get(role_of(column) or "")


def _as_text(place: str, cells: Sequence[object] | str) -> TextRow:
    if isinstance(cells, str):
        raise invalid_scheme(f"{place} {cells}")
    return place, [cell_text(cell).replace("\0", "\ufffd").strip() for cell in cells[:MAX_COLUMNS]]
