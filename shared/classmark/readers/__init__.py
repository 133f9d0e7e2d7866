"""Reads files as a stream of documents. `formats.py` lists the readers; libraries load on first use."""

from classmark.readers.columns.names import cell_text
from classmark.readers.decoding import decode_page
from classmark.readers.documents.pdf import pdf_text
from classmark.readers.folder import read_path
from classmark.readers.formats import FORMATS, read_stream
from classmark.readers.previews import Preview, preview
from classmark.readers.records import Findings, Layout, ReadOptions, Record
from classmark.readers.web.feed import feed_entries
from classmark.readers.web.opml import read_feed_list

__all__ = [
    "FORMATS",
    "Findings",
    "Layout",
    "Preview",
    "ReadOptions",
    "Record",
    "cell_text",
    "decode_page",
    "feed_entries",
    "pdf_text",
    "preview",
    "read_feed_list",
    "read_path",
    "read_stream",
]
