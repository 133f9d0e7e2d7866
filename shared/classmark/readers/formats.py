"""The table of file formats, and the choice of a reader for a file."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from classmark.errors import Unsupported
from classmark.readers.columns.names import annif_delimiter, count_known_names, split_any
from classmark.readers.records import Findings, ReadOptions, Record
from classmark.readers.repeats import check_repeats
from classmark.readers.sandbox import Sandbox
from classmark.readers.source import Budget, Readable, Source


class Format(NamedTuple):
    """A format's reader, and how its files are recognized."""

    module: str  # in this package, with `read(source) -> Iterator[Record]`
    extensions: str = ""
    signature: bytes | None = None  # a pattern for its first bytes; it overrides the extension
    opening: str | None = None  # a pattern for its first lines, used if the extension is unknown


# What may come before an XML file's root element: declarations, comments and a DOCTYPE.
_PROLOG = r"\s*+(?>(?:<\?.*?>|<!--(?s:.*?)-->|<\?[^>]*>|<!DOCTYPE[^>[]*(?:\[(?s:.*?)]\s*)?>)\s*)*+"
_ROOT = _PROLOG + r"<(?:\w+:)?(?:%s)[\s>/]"
_HTML = rf"(?:\s*<\?xml[^>]*>\s*<!DOCTYPE html|{_ROOT % 'html'}|\s*<[a-z!])"
_HEADERS = r"(?:HTTP/.*\n)?(?:\w[\w -]{0,40}:.*\n(?:[ \t].*\n)*)*?Content-Type: *\w+/"
_URLS = r"(?:\s*#.*\n)*\s*https?://\S+[ \t]*(?:\n\s*(?:https?://|#)|\s*\Z)"
_FASTTEXT = r"\s*+(?:__label__\S|(?:.*\n){0,5}?(?:(?=.*?(?<!\S)__label__\S).*\n\s*){2}(?:.*__label__|\Z))"
_COMPRESSED = rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"
_OFFICE_ZIP = rb"PK\x03\x04.{26}(?=\[Content_Types\]|_rels/|xl/|word/|docProps/|mimetype)"

# Where several signatures or openings fit, the first wins.
FORMATS = {
    "compressed": Format("compressed", "", _COMPRESSED),
    "word": Format("documents.word", ".docx", _OFFICE_ZIP + rb"(?:.*?PK\x03\x04.{26})?word/"),
    "spreadsheet": Format(
        "tables.spreadsheet", ".xlsx .xlsm .xlsb .xls .ods", rb"\xd0\xcf\x11\xe0|" + _OFFICE_ZIP
    ),
    "archive": Format("archive", ".zip .tar", rb"PK\x03\x04|.{257}ustar[\x00 ]"),
    "parquet": Format("tables.parquet", ".parquet .pq", rb"PAR1[\x00-\x1f]"),
    "pdf": Format("documents.pdf", ".pdf", rb"%PDF-"),
    "warc": Format("web.warc", ".warc .wet", rb"WARC/\d"),
    "arc": Format("web.arc", ".arc", rb"filedesc://"),
    "csv": Format("tables.delimited", ".csv .tsv .tab .psv"),
    "json": Format(
        "tables.json_records", ".json .jsonl .ndjson", opening=r'\s*(?:\{\s*"|(?:\[\s*){1,2}[{"])'
    ),
    "feed": Format("web.feed", ".rss .atom .rdf .wxr", opening=_ROOT % "rss|feed|RDF|channel"),
    "sitemap": Format("web.sitemap", opening=_ROOT % "urlset|sitemapindex"),
    "opml": Format("web.opml", ".opml", opening=_ROOT % "opml"),
    "mbox": Format("documents.mbox", ".mbox .mbx", opening=r"\s*From \S+ .*\d:\d\d.*\n[\w-]+:"),
    "mime": Format("documents.mime", ".eml .mht .mhtml", opening=_HEADERS),
    "fasttext": Format("tables.fasttext", opening=_FASTTEXT),
    "html": Format("web.page", ".html .htm .xhtml", opening=_HTML),
    "urls": Format("tables.lines", ".urls", opening=_URLS),
    "lines": Format("tables.lines"),
    "text": Format("documents.text", ".md .markdown .rst"),
}
_BY_EXTENSION = {extension: name for name, entry in FORMATS.items() for extension in entry.extensions.split()}
_CONTAINERS = ("compressed", "archive")
_OFFICE = ("word", "spreadsheet")
_WITHOUT_DECLARED_ENCODING = ("csv", "json", "fasttext", "lines", "text")
# These would pass for a workbook or for text.
_UNSUPPORTED_EXTENSIONS = (
    ".doc", ".odt", ".ppt", ".pptx", ".epub", ".rtf", ".numbers", ".pages", ".css", ".js", ".svg",
)  # fmt: skip
# Saved pages may start with their HTTP headers, and many an ".xls" export is delimited text.
_MISNAMED = {"html": "mime", "spreadsheet": "csv"}


def read_stream(
    file: Readable,
    name: str,
    options: ReadOptions | None = None,
    max_bytes: int | None = None,
    findings: Findings | None = None,
) -> Iterator[Record]:
    """Yield the records of a binary stream, which need not seek.

    A bad item is a record with a `problem`; a file that cannot be read at all raises a ClassmarkError.
    `max_bytes` bounds what compressed data may expand to, and `findings` is filled in along the way.
    """
    with Sandbox() as sandbox:
        budget = Budget() if max_bytes is None else Budget(max_bytes, sandbox=sandbox)
        source = Source(file, name, options or ReadOptions(), budget)
        source.findings = findings or source.findings
        yield from check_repeats(read_source(source), source.options)


def read_source(source: Source) -> Iterator[Record]:
    """Yield a source's records, with the reader of its format."""
    if not source.head:
        return
    chosen = source.findings.format = _choose_format(source)
    is_guessed = chosen in _WITHOUT_DECLARED_ENCODING and not (
        source.options.encoding or source.encoding.startswith("utf")
    )
    for record in import_module(f"classmark.readers.{FORMATS[chosen].module}").read(source):
        if is_guessed:
            record.notes += (
                f"Read as {source.encoding}. If letters look wrong, give --encoding utf-8 or another.",
            )
        yield record


def unsupported(source: Source) -> Unsupported:
    """Return the error for a file in no known format."""
    return Unsupported(
        "unsupported_format",
        f"{source.name} is in no format that classmark reads. Save it as CSV, XLSX, JSON, HTML, PDF or text.",
    )


def _choose_format(source: Source) -> str:
    """Return the name of a file's format: the one given, else by its signature, extension or first lines."""
    given = source.options.format
    if given and given not in FORMATS:
        raise Unsupported("unsupported_format", f"{given} is not a format. Choose from {', '.join(FORMATS)}.")
    signed = next(
        (name for name, f in FORMATS.items() if f.signature and re.match(f.signature, source.head, re.S)),
        None,
    )
    if source.extension in _UNSUPPORTED_EXTENSIONS and not given:
        raise unsupported(source)
    named = _BY_EXTENSION.get(source.extension)
    if named in _OFFICE and signed in (*_OFFICE, "archive"):  # both are zip files, packed in any order
        return given or named
    if signed in _CONTAINERS:  # a given format is that of what they hold
        return signed
    if named in _MISNAMED and not (given or signed) and _by_opening(source) == _MISNAMED[named]:
        return _MISNAMED[named]
    return given or signed or named or _by_opening(source)


def _by_opening(source: Source) -> str:
    opening = source.opening.replace("\r\n", "\n").replace("\r", "\n")
    for name, entry in FORMATS.items():
        if entry.opening and re.match(entry.opening, opening[:8192], re.I):
            return name
    options = source.options
    is_said_to_be_table = (
        options.text_columns or options.delimiter or options.header_row or not options.header
    )
    return "csv" if is_said_to_be_table or _is_table(opening, options) else "text"


def _is_table(opening: str, options: ReadOptions) -> bool:
    """Guess from a file's first lines whether it is a delimited table rather than plain text.

    It is one if the first line has known column names, if most lines are in Annif's format (a text, then
    subject URIs), or if at least three lines, and 75% of all, have the same nonzero number of tabs.
    """
    lines = [line for line in opening.split("\n", 100)[:100] if line.strip()]
    cells = split_any(lines[0][:8192] if lines else "")
    names = count_known_names(cells, options)
    if names == 2 or (names == 1 and len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells)):
        return True
    if len(lines) >= 3 and annif_delimiter(lines):
        return True
    tabs = Counter(line.lstrip().count("\t") for line in lines)
    del tabs[0]
    return max(tabs.values(), default=0) >= max(3, 0.75 * len(lines))
