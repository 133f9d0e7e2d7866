"""Decodes bytes and markup to text."""

import codecs
import html
import re

# Replaces bytes that cannot be decoded. It is a noncharacter, so no real text has it, whereas U+FFFD may have
# been in the file already.
UNDECODABLE = "\uffff"
MARK_UNDECODABLE = "classmark.mark"
codecs.register_error(MARK_UNDECODABLE, lambda error: (UNDECODABLE, error.end))

SAMPLE_BYTES = 1 << 20


def detect_encoding(start: bytes) -> str:
    """Return the encoding of a file from its first bytes. If those are ASCII, it is taken for UTF-8."""
    import chardet

    found = chardet.detect(
        start,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        exclude_encodings=["iso8859-1"],  # Windows-1252 reads the same, and curly quotes too
        max_bytes=SAMPLE_BYTES,
        compat_names=False,
    )["encoding"]
    return found if found and found != "ascii" else "utf-8"


def decode_page(data: bytes, charset: str | None = None) -> str:
    """Decode a page as a browser reads it, given the charset of its Content-Type if that named one."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(charset and f"charset={charset}", data)[1]


def strip_markup(title: str) -> str:
    """Return the text of a short piece of HTML, such as a title."""
    spaced = re.sub(r"(?i)<br\s*/?>|</(?:p|div)>", " ", title)
    return " ".join(html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", "", spaced)).split())
