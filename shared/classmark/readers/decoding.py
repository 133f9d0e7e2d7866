"""Bytes to text."""

import codecs

# A noncharacter, so no real text has it. Unlike U+FFFD it shows that decoding failed here and now.
UNDECODABLE = "\uffff"
MARK_UNDECODABLE = "classmark.mark"
codecs.register_error(MARK_UNDECODABLE, lambda error: (UNDECODABLE, error.end))

SAMPLE_BYTES = 1 << 20
# What follows an ASCII sample is most often UTF-8; and as in browsers, Latin-1 means Windows-1252.
_SUPERSETS = {None: "utf-8", "ascii": "utf-8", "iso8859-1": "cp1252"}


def detect_encoding(data: bytes) -> str:
    import chardet

    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    found = chardet.detect(data, encoding_era=eras, max_bytes=SAMPLE_BYTES, compat_names=False)["encoding"]
    return _SUPERSETS.get(found) or str(found)


def decode_page(data: bytes, charset: str | None = None) -> str:
    """A page's text, given the charset of its Content-Type if that named one."""
    from chardet.registry import lookup_encoding

    declared = lookup_encoding(charset) if charset else None
    encoding = _SUPERSETS.get(declared, declared) if declared else detect_encoding(data)
    return data.decode(encoding, "replace").removeprefix("\ufeff")
