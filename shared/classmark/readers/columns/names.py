"""The usual names of columns, and the text of a cell."""

import datetime
import re
import statistics
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from classmark.readers.records import ReadOptions

# For each field of a document, the column names that usually hold it. Each string is one rank of names, and
# earlier ranks are preferred.
USUAL_NAMES = {
    "text": (
        "text",
        "body content fulltext bodytext maintext articletext articlebody textcontent "
        "texte texto testo tekst текст inhalt contenu contenido",
        "article message document sentence narrative review post question story tweet nachricht "
        "contenttext plaintext selftext postcontent",
        "description abstract beschreibung descripción descrição descrizione omschrijving описание",
        "comment",  # beside a description, it is the reply to a ticket
        "summary snippet excerpt",
    ),
    "html": ("html", "rawhtml bodyhtml contenthtml htmlcontent htmlbody"),
    "title": (
        "title",
        "headline subject heading shortdescription titel titre titulo título titolo заголовок "
        "betreff objet asunto assunto oggetto onderwerp posttitle webtitle",
    ),
    "url": ("url", "link uri permalink weburl pageurl"),
    "labels": (
        "labelname labeltext categoryname classname",  # data sets put these beside a numbered label
        "labels label category categories class kategorie catégorie categorie categoria categoría категория",
        "topic topics section intent target classification classindex genre sentiment",
        "cats sectionname",
        "tags tag",
        "subjects subjecturis",
    ),
    "date": (
        "date",
        "published publishedat pubdate publicationdate datum",
        "datepublished postdate webpublicationdate",
        "created createdat timestamp",
    ),
    "id": ("id", "docid documentid articleid ticketid uuid guid"),
    "metadata": ("metadata",),
    "labelled_by": ("labelledby",),
}
PLURAL_LABELS = {"labels", "categories", "topics", "tags", "subjects"}
URI = r"[A-Za-z][A-Za-z\d+.-]*:[^\s<>]+"
BRACKETED_URIS = re.compile(rf"\s*(?:<{URI}>\s*)+")  # a document's subjects, as Annif writes them
DELIMITERS = ",;\t|"
_BEFORE_SUBJECTS = re.compile(rf'([{DELIMITERS}]) *"?<{URI}>')
NO_VALUE = {"NULL", "\\N", "NaN", "#N/A"}  # an empty cell, as databases, pandas and Excel write it
# What content systems' APIs wrap a field in: `attributes.body.value` is Drupal's `body`.
_WRAPPERS = re.compile(r"^(?:(?:data|attributes|fields|_source|node)\.)+|\.(?:rendered|value|en-US|\$t)$")


class UsualName(NamedTuple):
    """The field of a document that a column's name stands for."""

    role: str
    rank: int  # the index of its string in USUAL_NAMES; lower is preferred
    wrapped: bool = False  # whether the name matched only after `_WRAPPERS` was stripped


_BY_NAME = {
    name: UsualName(role, rank)
    for role, ranks in USUAL_NAMES.items()
    for rank, names in enumerate(ranks)
    for name in names.split()
}
DESCRIPTION_RANK = _BY_NAME["description"].rank  # from this rank on, a text may be only a summary


def usual_name(column: str) -> UsualName | None:
    """Return what a column's name stands for, if it is a usual one."""
    return _look_up(column) if len(column) < 200 else None


@lru_cache(4096)
def _look_up(column: str) -> UsualName | None:
    if usual := _BY_NAME.get(normalize_name(column)):
        return usual
    usual = _BY_NAME.get(normalize_name(_WRAPPERS.sub("", column)))
    return usual._replace(wrapped=True) if usual else None


def role_of(column: str) -> str | None:
    """Return the field of a document that a column of this name usually gives."""
    return usual.role if (usual := usual_name(column)) else None


def normalize_name(name: str) -> str:
    """Return a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def unnumbered(column: str) -> str:
    """Return a repeated column's name without the number that tells it apart."""
    return re.sub(r" \(\d+\)$", "", column)


def count_known_names(cells: Iterable[object], options: ReadOptions) -> int:
    """Count the cells that are usual column names or ones that the user gave.

    The count stops at 2, which is enough to take a row for the header.
    """
    given = {normalize_name(name) for name in options.given_columns if not name.isdigit()}
    texts = [cell for cell in cells if isinstance(cell, str)]
    # A row that ends in subject URIs is a document in Annif's format, even if its text has words such as
    # "class" and "genre".
    if texts and BRACKETED_URIS.fullmatch(texts[-1]):
        return 0
    names = {normalize_name(text) for text in texts if len(text) < 200}
    return min(2, sum(name in _BY_NAME or name in given for name in names))


def split_any(line: str) -> list[str]:
    """Split a line at every character that could be its delimiter."""
    return re.split(f"[{DELIMITERS}]", line, maxsplit=1000)


def annif_delimiter(lines: Sequence[str]) -> str | None:
    """Return the delimiter if most lines are in Annif's format (a text, then `<URI>`s), else None."""
    filled = [line for line in lines if line.strip(f"{DELIMITERS} ")]
    ending = (line for line in filled if line.rstrip(f'{DELIMITERS}" ').endswith(">"))
    found = [match[1] for line in ending if (match := _BEFORE_SUBJECTS.search(line))]
    return statistics.mode(found) if 2 * len(found) > len(filled) else None


def cell_text(cell: object) -> str:
    """Return a cell as its spreadsheet shows it: 12, not 12.0."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")  # pandas writes NaN for an empty cell
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return "" if cell is None else str(cell)
