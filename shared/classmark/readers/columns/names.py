"""The names that people give their columns."""

import re
from collections.abc import Iterable

from classmark.readers.records import ReadOptions

# For each field of a document, its names from the surest to the least sure.
USUAL_NAMES = {
    "text": (
        "text",
        "body content fulltext bodytext maintext articletext articlebody textcontent "
        "texte texto testo tekst текст inhalt contenu contenido",
        "article message document sentence narrative review post question story tweet nachricht",
        "description abstract beschreibung descripción descrição descrizione omschrijving описание",
        "comment",  # beside a description, it is the reply to a ticket
        "summary snippet excerpt",
    ),
    "html": ("html", "rawhtml bodyhtml contenthtml htmlcontent"),
    "title": (
        "title",
        "headline subject heading shortdescription titel titre titulo título titolo заголовок "
        "betreff objet asunto assunto oggetto onderwerp",
    ),
    "url": ("url", "link uri permalink weburl pageurl"),
    "labels": (
        "labelname labeltext categoryname classname",  # data sets put these beside a numbered label
        "labels label category categories class kategorie catégorie categorie categoria categoría категория",
        "topic topics section intent target classification classindex genre sentiment",
        "tags tag",
    ),
    "date": ("date", "published publishedat pubdate publicationdate datum", "created createdat timestamp"),
    "id": ("id", "docid documentid articleid ticketid uuid guid"),
    "metadata": ("metadata",),
}
ROLE_OF = {
    name: (role, rank)
    for role, ranks in USUAL_NAMES.items()
    for rank, names in enumerate(ranks)
    for name in names.split()
}
PLURAL_LABELS = {"labels", "categories", "topics", "tags"}
DELIMITERS = ",;\t|"


def plain(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def unnumbered(column: str) -> str:
    """A repeated column's name without the number that tells it apart."""
    return re.sub(r" \(\d+\)$", "", column)


def known_names(cells: Iterable[object], options: ReadOptions) -> int:
    """How many of the cells are usual or given column names, up to the two that prove a header."""
    given = {plain(name) for name in (*options.text_columns, options.label_column) if name}
    names = {plain(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
    return min(2, sum(name in ROLE_OF or name in given for name in names))


def split_any(line: str) -> list[str]:
    return re.split(f"[{DELIMITERS}]", line, maxsplit=1000)
