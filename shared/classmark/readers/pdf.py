"""A PDF file's text is one document."""

import io
import logging
from collections.abc import Iterator

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from classmark.errors import ClassmarkError, Invalid, Unsupported
from classmark.readers.records import Record
from classmark.readers.source import MAX_WHOLE_FILE, Source, damaged
from classmark.readers.text import file_record

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw that it mends
_ENOUGH = 200_000  # characters; the rest of a book would take minutes and not change its category


def read(source: Source) -> Iterator[Record]:
    text = ""
    try:
        for page in PdfReader(io.BytesIO(source.whole(MAX_WHOLE_FILE))).pages:
            if contents := page.get_contents():
                source.budget.spend(len(contents.get_data()), source.name)
            text += page.extract_text() + "\n"
            if len(text) > _ENOUGH:
                break
    except ClassmarkError:
        raise
    except (FileNotDecryptedError, DependencyError):
        raise Unsupported("encrypted_file", f"{source.name} is encrypted. Save it without.") from None
    except Exception as error:  # pypdf lets every kind of built-in error escape from a malformed file
        raise damaged(source.name, error) from error
    if not text.strip():
        raise Invalid("no_text", f"{source.name} has no text, as a scan has none. Run OCR on it first.")
    yield file_record(source, {"text": text.encode(errors="replace").decode().strip()})
