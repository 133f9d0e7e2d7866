"""Reads a Word file (.docx) as one document."""

import io
import zipfile
from collections.abc import Iterator

import docx
from docx.oxml.ns import qn

from classmark.errors import ClassmarkError, Invalid, TooLarge
from classmark.readers.documents.text import file_record
from classmark.readers.records import Record
from classmark.readers.source import MAX_WHOLE_FILE, Budget, Source

_MAX_UNPACKED = 4 * MAX_WHOLE_FILE
# Skips deleted text, the old position of moved text, and the second copy of each text box that Word writes
# for older programs.
_SHOWN = "not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])"
_RUNS = f".//w:r[{_SHOWN} and not(w:rPr/w:vanish[not(@w:val='0' or @w:val='false')])]"


def read(source: Source) -> Iterator[Record]:
    """Yield the text of the body, with its tables and text boxes, as it reads with all changes accepted."""
    yield file_record(source, {"text": source.run_limited(_extract_text, source.whole(MAX_WHOLE_FILE))})


def _extract_text(data: bytes, name: str, budget: Budget) -> str:
    paragraphs: dict[object, list[str]] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        budget.spend(size, name)
        if size > _MAX_UNPACKED:
            raise TooLarge(
                "file_too_large", f"{name} expands past {_MAX_UNPACKED >> 20} MiB. Save it as text."
            )
        for run in docx.Document(io.BytesIO(data)).element.body.xpath(_RUNS):
            paragraphs.setdefault(next(run.iterancestors(qn("w:p")), None), []).append(run.text)
    except (ClassmarkError, MemoryError):
        raise
    except Exception as error:  # python-docx lets every kind of built-in error escape from a malformed file
        raise Invalid(
            "damaged_file", f"{name} is damaged, has a password or is no Word file. Save it again as DOCX."
        ) from error
    if not (text := "\n".join(map("".join, paragraphs.values())).strip()):
        raise Invalid("no_text", f"{name} has no text.")
    return text
