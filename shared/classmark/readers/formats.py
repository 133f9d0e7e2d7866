"""The table of formats, and the choice of one for a file."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from classmark.errors import Unsupported
from classmark.readers.columns.names import known_names, split_any
from classmark.readers.records import ReadOptions, Record
from classmark.readers.repeats import mind_repeats
from classmark.readers.sandbox import Confined
from classmark.readers.source import Budget, Readable, Source


class Format(NamedTuple):
    module: str  # in this package, with `read(source) -> Iterator[Record]`
    extensions: str = ""
    signature: bytes | None = None  # how its bytes start; believed before the extension
    opening: str | None = None  # how its text starts; asked when the extension is not known


_PROLOG = r"\s*(?:<\?[^>]*>\s*|<!--[^>]*>\s*|<!DOCTYPE[^>]*>\s*)*"
_HEADER = r"\w[\w -]{0,40}:.*\n(?:[ \t].*\n)*"
_OFFICE = rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|xl/|docProps/|mimetype)"

FORMATS = {
    "compressed": Format("compressed", "", rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ\x00"),
    "spreadsheet": Format("tables.spreadsheet", ".xlsx .xlsm .xlsb .xls .ods", _OFFICE),
    "archive": Format("archive", ".zip .tar", rb"PK\x03\x04|.{257}ustar[\x00 ]"),
    "pdf": Format("pdf", ".pdf", rb"%PDF-"),
    "warc": Format("web.warc", ".warc .wet", rb"WARC/\d"),
    "csv": Format("tables.delimited", ".csv .tsv .tab .psv"),
    "json": Format("tables.json_records", ".json .jsonl .ndjson", opening=r'\s*(?:\{\s*"|\[\s*[{"])'),
    "feed": Format("web.feed", ".rss .atom .rdf", opening=_PROLOG + r"<(?:rss|feed|rdf:RDF)\b"),
    "mime": Format(
        "documents.mime", ".eml .mht .mhtml", opening=rf"(?:HTTP/.*\n)?(?:{_HEADER})*?Content-Type: *\w+/"
    ),
    "html": Format("web.page", ".html .htm .xhtml", opening=r"\s*(?:<\?xml[^>]*>\s*(?=<!|<html))?<[a-z!]"),
    "urls": Format(
        "tables.lines", ".urls", opening=r"(?:\s*#.*\n)*\s*https?://\S+[ \t]*(?:\n\s*(?:https?://|#)|\s*\Z)"
    ),
    "lines": Format("lines"),
    "text": Format("documents.text", ".md .markdown .rst"),
}
_BY_EXTENSION = {extension: name for name, entry in FORMATS.items() for extension in entry.extensions.split()}
_CONTAINERS = ("compressed", "archive")
_UNDECLARED = ("csv", "json", "lines", "text")  # nothing in them names their encoding
# These would pass for a workbook or for text.
_UNREAD = (
    ".doc",
    ".docx",
    ".odt",
    ".ppt",
    ".pptx",
    ".epub",
    ".rtf",
    ".numbers",
    ".pages",
    ".css",
    ".js",
    ".svg",
)
# Saved pages may start with their HTTP headers, and many an ".xls" export is delimited text.
_MISNAMED = {"html": "mime", "spreadsheet": "csv"}


def read_stream(
    file: Readable, name: str, options: ReadOptions | None = None, max_bytes: int | None = None
) -> Iterator[Record]:
    """The records of a binary stream, which need not seek.

    A bad item is a record with a `problem`; a file that cannot be read at all raises a ClassmarkError.
    `max_bytes` bounds what compressed data may expand to.
    """
    with Confined() as confined:
        budget = Budget() if max_bytes is None else Budget(max_bytes, confined=confined)
        source = Source(file, name, options or ReadOptions(), budget)
        yield from mind_repeats(read_source(source), source.options)


def read_source(source: Source) -> Iterator[Record]:
    if not source.head:
        return
    chosen = _choose(source)
    guessed = chosen in _UNDECLARED and not (source.options.encoding or source.encoding.startswith("utf"))
    for record in import_module(f"classmark.readers.{FORMATS[chosen].module}").read(source):
        if guessed:
            record.notes += (
                f"Read as {source.encoding}. If letters look wrong, give --encoding utf-8 or another.",
            )
        yield record


def unsupported(source: Source) -> Unsupported:
    return Unsupported(
        "unsupported_format",
        f"{source.name} is in no format that classmark reads. Save it as CSV, XLSX, JSON, HTML, PDF or text.",
    )


def _choose(source: Source) -> str:
    given = source.options.format
    if given and given not in FORMATS:
        raise Unsupported("unsupported_format", f"{given} is not a format. Choose from {', '.join(FORMATS)}.")
    signed = next(
        (name for name, f in FORMATS.items() if f.signature and re.match(f.signature, source.head, re.S)),
        None,
    )
    if source.extension in _UNREAD and not given:
        raise unsupported(source)
    named = _BY_EXTENSION.get(source.extension)
    if (signed, named) == ("archive", "spreadsheet"):  # a workbook is a zip file, in any order
        return "spreadsheet"
    if signed in _CONTAINERS:  # a given format is that of what they hold
        return signed
    if named in _MISNAMED and not (given or signed) and _by_opening(source) == _MISNAMED[named]:
        return _MISNAMED[named]
    return given or signed or named or _by_opening(source)


def _by_opening(source: Source) -> str:
    opening = source.opening[:8192].replace("\r\n", "\n").replace("\r", "\n")
    for name, entry in FORMATS.items():
        if entry.opening and re.match(entry.opening, opening, re.I):
            return name
    cells = split_any(opening.lstrip().partition("\n")[0])
    names = known_names(cells, source.options)
    is_header = names == 2 or (
        names == 1 and len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells)
    )
    return "csv" if is_header or source.options.text_columns else "text"
