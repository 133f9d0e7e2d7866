"""A PDF file's text is one document."""

import io
import logging
from collections.abc import Iterator

from classmark.errors import ClassmarkError, Invalid, Unsupported
from classmark.readers.documents.text import file_record
from classmark.readers.records import Record
from classmark.readers.sandbox import Stopped
from classmark.readers.source import MAX_WHOLE_FILE, Budget, OverBudget, Source, damaged

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw that it mends
_ENOUGH = 200_000  # characters; the rest of a book would take minutes and not change its category


def read(source: Source) -> Iterator[Record]:
    data, budget = source.whole(MAX_WHOLE_FILE), source.budget
    arguments = data, source.name, Budget(budget.limit, budget.spent)
    try:
        text, budget.spent = (
            budget.confined.call(text_of, *arguments) if budget.confined else text_of(*arguments)
        )
    except Stopped:
        raise OverBudget(
            "file_too_large", f"{source.name} takes more time or memory to read than an upload may."
        ) from None
    yield file_record(source, {"text": text})


def pdf_text(data: bytes, name: str, max_bytes: int) -> str:
    """Return the text of a PDF whose pages may expand to `max_bytes`."""
    return text_of(data, name, Budget(max_bytes))[0]


def text_of(data: bytes, name: str, budget: Budget) -> tuple[str, int]:
    """The text, and how much of the budget is spent by then."""
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    text = ""
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            if contents := page.get_contents():
                budget.spend(len(contents.get_data()), name)
            text += page.extract_text() + "\n"
            if len(text) > _ENOUGH:
                break
    except (ClassmarkError, MemoryError):
        raise
    except (FileNotDecryptedError, DependencyError):
        raise Unsupported("encrypted_file", f"{name} is encrypted. Save it without.") from None
    except Exception as error:  # pypdf lets every kind of built-in error escape from a malformed file
        raise damaged(name, error) from error
    if not text.strip():
        raise Invalid("no_text", f"{name} has no text, as a scan has none. Run OCR on it first.")
    return text.encode(errors="replace").decode().strip(), budget.spent
