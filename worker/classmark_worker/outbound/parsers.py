"""The parsers that the sandbox process runs on a fetched PDF or feed. Each returns JSON."""

from classmark.errors import ClassmarkError, TooLarge
from classmark.messages import validation
from classmark.readers import feed_entries, pdf_text

EXPANDED_BYTES = 32 << 20


def pdf(body: bytes) -> bytes:
    """Return the text of a PDF."""
    return _encoded(pdf_text(body, "The PDF", EXPANDED_BYTES), "PDF")


def feed(body: bytes, url: str, content_type: str) -> bytes:
    """Return a feed's `Entries`. Errors leave out the URL, which may hold a secret."""
    try:
        return _encoded(feed_entries(body, url, content_type), "feed")
    except ClassmarkError as error:
        raise ClassmarkError(error.code, error.detail.replace(url, "The answer")) from None


def _encoded(parsed: object, kind: str) -> bytes:
    if len(encoded := validation.encode(parsed)) > EXPANDED_BYTES:
        raise TooLarge("file_too_large", f"The {kind} expands past {EXPANDED_BYTES:,} bytes.")
    return encoded
