"""Files as people have them, read as a stream of documents. Format libraries load on first use."""

from classmark.readers.decoding import decode_page
from classmark.readers.folder import read_path
from classmark.readers.formats import FORMATS, read_stream
from classmark.readers.pdf import pdf_text
from classmark.readers.previews import Preview, preview
from classmark.readers.records import Layout, ReadOptions, Record
from classmark.readers.web.feed import feed_entries

__all__ = [
    "FORMATS",
    "Layout",
    "Preview",
    "ReadOptions",
    "Record",
    "decode_page",
    "feed_entries",
    "pdf_text",
    "preview",
    "read_path",
    "read_stream",
]
