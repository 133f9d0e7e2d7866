"""Reads the text of a PDF file as one document."""

import io
import logging
from collections.abc import Iterator

from classmark.errors import ClassmarkError, Invalid, Unsupported
from classmark.readers.documents.text import file_record
from classmark.readers.records import Record
from classmark.readers.source import MAX_WHOLE_FILE, Budget, Source, damaged

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every problem that it mends
_MAX_CHARACTERS = 200_000  # the rest of a book would take minutes and not change its category


def read(source: Source) -> Iterator[Record]:
    """Yield the file's one record."""
    yield file_record(source, {"text": source.run_limited(_extract_text, source.whole(MAX_WHOLE_FILE))})


def pdf_text(data: bytes, name: str, max_bytes: int) -> str:
    """Return the text of a PDF whose pages may expand to `max_bytes`."""
    return _extract_text(data, name, Budget(max_bytes))


def _extract_text(data: bytes, name: str, budget: Budget) -> str:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    text = ""
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            if contents := page.get_contents():
                budget.spend(len(contents.get_data()), name)
            text += page.extract_text() + "\n"
            if len(text) > _MAX_CHARACTERS:
                break
    except (ClassmarkError, MemoryError):
        raise
    except (FileNotDecryptedError, DependencyError):
        raise Unsupported("encrypted_file", f"{name} is encrypted. Save it without.") from None
    except Exception as error:  # pypdf lets every kind of built-in error escape from a malformed file
        raise damaged(name, error) from error
    if not text.strip():
        raise Invalid("no_text", f"{name} has no text, as a scan has none. Run OCR on it first.")
    return text.encode(errors="replace").decode().strip()
