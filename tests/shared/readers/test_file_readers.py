import bz2
import functools
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classmark.errors import ClassmarkError, TooLarge
from classmark.readers import ReadOptions, decode_page, feed_entries, read_path, read_stream
from classmark.readers.sandbox import Sandbox

TABLE = b"text,label\nrain,weather\n"
FEED = b"""<rss version="2.0"><channel>
<item><guid isPermaLink="false">7</guid><title>A &amp; B</title><description>&lt;p&gt;Hi</description>
<pubDate>Tue, 02 Jan 2024 10:00:00 +0100</pubDate></item>
<item><link>/second</link></item><item><title>Only a title</title></item><item></item></channel></rss>"""
PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /Contents 4 0 R
/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 30>> stream
BT /F 12 Tf (Heavy rain) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""


def documents(data, name="standard input", max_bytes=None, **options):
    records = read_stream(io.BytesIO(data), name, ReadOptions(**options), max_bytes)
    return [record.document for record in records]


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def workbook(text):
    book = openpyxl.Workbook()
    for number in range(100):
        book.active.append([f"{text}{number}" if number else "text"])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def response(url, head, body):
    http = f"HTTP/1.1 {head}\r\n\r\n".encode() + body
    return (
        (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\n"
            f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(http)}\r\n\r\n"
        ).encode()
        + http
        + b"\r\n\r\n"
    )


CRAWL = (
    response("http://a.example/logo", "200 OK\r\nContent-Type: image/png", b"\x89PNG")
    + response("http://a.example/gone", "404 Not Found\r\nContent-Type: text/html", b"<p>Gone")
    + response(
        "http://a.example/",
        "200 OK\r\nContent-Type: text/html; charset=koi8-r\r\nContent-Encoding: gzip",
        gzip.compress("<p>Да".encode("koi8-r")),
    )
)


@pytest.mark.parametrize(
    ("data", "field", "values"),
    [
        (TABLE, "text", ["rain"]),
        (b'{"text": "a"}\n{"text": "b"}\n', "text", ["a", "b"]),
        (b'["a", "b"]', "text", ["a", "b"]),
        (b"Rain fell, and the story spread.\nMore.", "text", ["Rain fell, and the story spread.\nMore."]),
        (b"http://a.example/ is down", "text", ["http://a.example/ is down"]),
        (
            b"# mine\nhttp://a.example/\n\nhttps://b.example/\n",
            "url",
            ["http://a.example/", "https://b.example/"],
        ),
        (b"<!doctype html><p>Hi", "html", ["<!doctype html><p>Hi"]),
        (b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Hi", "html", ["<p>Hi"]),
        (b"Subject: =?utf-8?q?Caf=C3=A9?=\nContent-Type: text/plain\n\nHi", "title", ["Café"]),
        (FEED, "title", ["A & B", None, "Only a title", None]),
        (PDF, "text", ["Heavy rain"]),
        (CRAWL, "html", ["<p>Да"]),
    ],
    ids=range(12),
)
def test_a_stream_without_an_extension_is_known_by_its_start(data, field, values):
    assert [document.get(field) for document in documents(data)] == values


def test_an_opendocument_sheet_is_read_whatever_its_first_member():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in ("Text", "rain"))
    table = f'<table:table table:name="A">{rows}</table:table>'
    files = {
        "content.xml": f"<office:spreadsheet>{table}</office:spreadsheet>",
        "META-INF/manifest.xml": "<manifest/>",
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
    }
    assert documents(zipped(files), "t.ods") == [{"text": "rain"}]


def test_a_text_can_be_read_as_one_document_a_line():
    assert documents(b"one\n\ntwo\n", format="lines") == [{"text": "one"}, {"text": "two"}]


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"t.csv": data})]
)
def test_compression_changes_nothing(pack):
    assert documents(pack(TABLE)) == [{"text": "rain", "labels": ["weather"]}]


@pytest.mark.parametrize(
    "bomb",
    [
        gzip.compress(b"text\n" + b"word " * 500_000),
        zipped({f"{number}.txt": b"word " * 100_000 for number in range(5)}),
        workbook("word " * 6000),
        response("http://a.example/", "200 OK\r\nContent-Encoding: gzip", gzip.compress(b"word " * 500_000)),
    ],
    ids=["gzip", "zip", "xlsx", "warc"],
)
def test_expansion_is_bounded(bomb):
    assert documents(bomb, max_bytes=8 << 20)
    with pytest.raises(TooLarge, match="expands past"):
        documents(bomb, max_bytes=1 << 20)


def test_an_uploaded_pdf_is_read_within_limits(monkeypatch):
    assert documents(PDF, max_bytes=1 << 20) == documents(PDF)
    with pytest.raises(ClassmarkError, match=r"scan\.pdf has no text"):
        documents(PDF.replace(b"Heavy rain", b" " * 10), "scan.pdf", max_bytes=1 << 20)
    archive = zipped({"a.pdf": PDF, "b.pdf": PDF[:20], "c.xlsx": workbook("a"), "d.pdf": PDF})
    assert documents(archive, max_bytes=1 << 20) == documents(archive)
    monkeypatch.setattr(Sandbox, "call", functools.partialmethod(Sandbox.call, memory=60 << 20))
    busy = PDF.replace(b"30", b"4000030").replace(b"BT", b"q Q " * 1_000_000 + b"BT")
    with pytest.raises(TooLarge, match="more time or memory"):
        documents(busy, max_bytes=8 << 20)


def test_far_apart_cells_do_not_exhaust_memory():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["T1000000"] = "text", "far"
    book.save(saved := io.BytesIO())
    with pytest.raises(TooLarge, match="what an upload may"):
        documents(saved.getvalue(), max_bytes=1 << 20)


@pytest.mark.parametrize(
    ("data", "name", "code"),
    [
        (gzip.compress(TABLE)[:-9], "t.csv.gz", "damaged_file"),
        (CRAWL[:-20], "t.warc", "damaged_file"),
        (workbook("a")[:500], "t.xlsx", "damaged_file"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "t.png", "unsupported_format"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "t.docx", "damaged_file"),
        (PDF.replace(b"Heavy rain", b" " * 10), "t.pdf", "no_text"),
        (b"<html>Moved</html>", "t.rss", "not_a_feed"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_is_refused_by_name(data, name, code):
    with pytest.raises(ClassmarkError, match=name) as refusal:
        documents(data, name)
    assert refusal.value.code == code


@settings(max_examples=300)
@given(
    st.sampled_from([TABLE, FEED, PDF, CRAWL, zipped({"a/t.csv": TABLE}), workbook("a"), b'[{"text": "a"}]']),
    st.floats(0, 1),
    st.binary(max_size=4),
    st.integers(0, 8),
)
def test_a_damaged_file_never_crashes_a_reader(data, where, inserted, removed):
    at = int(where * len(data))
    try:
        records = list(read_stream(io.BytesIO(data[:at] + inserted + data[at + removed :]), "upload"))
    except ClassmarkError as error:
        assert "upload" in error.detail
    else:
        assert all((record.document is None) != (record.problem is None) for record in records)


def test_a_folder_and_its_archive_name_the_categories(tmp_path):
    files = {
        "food/deep/page": b"Content-Type: text/html\n\n<p>Soup",
        "food/.hidden": b"x",
        "sport/1.txt": b"Goal",
    }
    for name, content in (files | {"sport/logo.png": bytes(range(256))}).items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    (tmp_path / "in/food/loop").symlink_to(tmp_path / "in")
    with tarfile.open(tmp_path / "in.tgz", "w:gz") as archive:
        archive.add(tmp_path / "in", "in")

    for path in ("in", "in.tgz"):
        page, text, picture = read_path(tmp_path / path)
        assert (page.document["html"], page.document["labels"]) == ("<p>Soup", ["food"])
        assert (text.document["text"], text.document["labels"]) == ("Goal", ["sport"])
        assert picture.problem.code == "unsupported_format"


def test_feed_entries_keep_their_ids_from_poll_to_poll():
    first, second, *rest = entries = feed_entries(FEED, "http://a.example/feed").documents
    assert first == {"id": "7", "title": "A & B", "html": "<p>Hi", "date": "2024-01-02T09:00:00Z"}
    assert second == {"id": "http://a.example/second", "url": "http://a.example/second"}
    assert len({entry["id"] for entry in rest}) == 2
    assert (
        feed_entries(FEED.replace(b"<channel>", b"<channel><item/>"), "http://a.example/feed").documents[1:]
        == entries
    )


def test_a_feed_that_is_cut_off_gives_its_whole_entries_unchanged():
    entry = b'<entry><id>%d</id><summary type="html">&amp;quot;Hi</summary><feedback>1</feedback></entry>'
    data = b'<feed xmlns="http://www.w3.org/2005/Atom">' + entry % 1 + entry % 2 + b"</feed>"
    whole, cut = (feed_entries(part, "http://a.example/feed") for part in (data, data[:-30]))
    assert (whole.is_cut_off, cut.is_cut_off, cut.documents) == (False, True, whole.documents[:1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-7"])
def test_a_feed_cannot_expand_its_entities(encoding):
    doctype = f'<!DOCTYPE rss [\n<!ENTITY a "{"word " * 1000}">\n]>'
    feed = f'<rss version="2.0"><channel><item><title>{"&a;" * 100}</title></item></channel></rss>'
    data = f'<?xml version="1.0" encoding="{encoding}"?>\n{doctype}\n{feed}'
    saved = data.encode(encoding).replace(b"<!E", b"<+ACE-E" if encoding == "utf-7" else b"<!E")
    [entry] = feed_entries(saved, "http://a.example/feed").documents
    assert len(entry["title"]) < 1000


@pytest.mark.parametrize(
    "opening",
    [f'<a xml:base="/{"a" * 50_000}/">', f'<a xml:base="{"a" * 500}/">' * 100],
    ids=["long", "nested"],
)
def test_a_feed_cannot_multiply_its_base_address(opening):
    entries = '<entry><link href="p"/></entry>' * 1000
    with pytest.raises(ClassmarkError, match="xml:base"):
        feed_entries(f"<feed>{opening}{entries}</feed>".encode(), "http://a.example/feed")
    usual = b'<feed xml:base="blog/"><entry><link href="p"/></entry></feed>'
    assert feed_entries(usual, "http://a.example/feed").documents[0]["url"] == "http://a.example/blog/p"


def test_a_folder_labels_neither_empty_label_cells_nor_style_sheets(tmp_path):
    (month := tmp_path / "2024-01").mkdir()
    (month / "page.css").write_text("body { color: red }")
    (month / "t.csv").write_text("text,label\na,x\nb,\n")
    assert [record.document for record in read_path(tmp_path)] == [
        None,
        {"text": "a", "labels": ["x"]},
        {"text": "b"},
    ]


def test_indented_fields_are_not_mistaken_for_headers():
    settings = "server:\n" + "  name: value\n" * 200
    assert documents(settings.encode())[0]["text"] == settings


def test_a_feed_that_holds_a_path_opens_no_file(tmp_path):
    (tmp_path / "local.rss").write_bytes(FEED)
    with pytest.raises(ClassmarkError, match="not an RSS"):
        feed_entries(bytes(tmp_path / "local.rss"), "http://a.example/feed")


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("“Café”", "cp1252", "ISO-8859-1"),
        ("Café", "utf-8", "nonsense"),
        ("Café", "utf-8-sig", "ISO-8859-1"),
        ("똠방각하", "cp949", "EUC-KR"),
        ("+2AA-", "ascii", "UTF-7"),  # it would spell a lone surrogate, which no store takes
        ('<meta charset="gbk">北京', "gbk", None),
    ],
)
def test_a_page_is_decoded(text, encoding, declared):
    assert decode_page(text.encode(encoding), declared) == text


def test_importing_the_readers_loads_no_format_library():
    libraries = (
        "chardet clevercsv dateutil fastwarc feedparser docx lxml numpy pyarrow pypdf python_calamine w3lib"
    )
    code = "import sys, classmark.readers; print(*sys.modules)"
    assert set(libraries.split()).isdisjoint(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
