"""Files as annotation tools, data set hubs, content systems and spreadsheets export them."""

import csv
import datetime
import gzip
import io
import json
import zipfile

import docx
import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from classmark.errors import ClassmarkError, TooLarge
from classmark.readers import ReadOptions, feed_entries, read_feed_list, read_path, read_stream
from classmark.readers.compressed import import_zstd

LATE, TWICE, LOCKED = (
    "My parcel came late and wet",
    "I was charged twice for it",
    "My account is locked again",
)
EXPECTED = [(LATE, ["shipping"]), (TWICE, ["billing", "shipping"])]


def read(content, name, max_bytes=None, **options):
    if not isinstance(content, str | bytes):
        content = "\n".join(map(json.dumps, content)) if name.endswith("l") else json.dumps(content)
    data = content.encode() if isinstance(content, str) else content
    return list(read_stream(io.BytesIO(data), name, ReadOptions(**options), max_bytes))


def labelled(content, name, **options):
    """Each record's content and labels, or its problem."""
    return [
        (d.get("text") or d.get("html"), d.get("labels")) if (d := record.document) else str(record.problem)
        for record in read(content, name, **options)
    ]


def table(*rows):
    csv.writer(saved := io.StringIO()).writerows(rows)
    return saved.getvalue()


def saved_parquet(columns, features=None, **options):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    parquet.write_table(pyarrow.table(columns, metadata=metadata), saved := io.BytesIO(), **options)
    return saved.getvalue()


def saved_workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def annotation(*choices, name="queue", **more):
    return {
        "id": 9,
        "result": [{"from_name": name, "type": "choices", "value": {"choices": choices}}],
        **more,
    }


BOTH = {"choices": ["billing", "shipping"]}
AUDIT = {"annotator": 1, "annotation_id": 4, "created_at": "2026-01-05T10:00:00Z", "lead_time": 2.5}
OPTIONS = [{"id": 0, "text": "billing"}, {"id": 1, "text": "shipping"}]
COLUMNS = {"text": [LATE, TWICE], "label": [["shipping"], ["billing", "shipping"]]}
ROWS = [{"text": text, "label": labels} for text, labels in EXPECTED]
EXPORTS = {
    "label-studio.json": [
        {"id": 1, "data": {"text": LATE, "label": "old"}, "annotations": [annotation("shipping")]},
        {
            "id": 2,
            "data": {"text": TWICE},
            "annotations": [
                annotation("x"),
                annotation(*BOTH["choices"]),
                annotation("y", was_cancelled=True),
            ],
            "predictions": [annotation("z")],
        },
    ],
    "label-studio-min.json": [
        {"id": 1, "text": LATE, "queue": "shipping", **AUDIT},
        {"id": 2, "text": TWICE, "queue": BOTH, **AUDIT},
    ],
    "label-studio.csv": table(
        [*AUDIT, "id", "queue", "text"],
        [*AUDIT.values(), 1, "shipping", LATE],
        [*AUDIT.values(), 2, json.dumps(BOTH), TWICE],
    ),
    "doccano.csv": table(["id", "data", "label"], [1, LATE, "shipping"], [2, TWICE, "billing#shipping"]),
    "doccano.jsonl": [{"id": n, **row, "Comments": []} for n, row in enumerate(ROWS)],
    "prodigy-choice.jsonl": [
        {"text": LATE, "options": OPTIONS, "accept": [1], "answer": "accept"},
        {"text": LOCKED, "options": OPTIONS, "accept": [0], "answer": "ignore"},
        {"text": TWICE, "accept": ["billing", "shipping"], "answer": "accept"},
    ],
    "spacy.jsonl": [
        {"text": LATE, "cats": {"billing": 0.0, "shipping": 1.0}},
        {"text": TWICE, "cats": {"billing": True, "shipping": True}},
    ],
    "spacy-pairs.json": [[text, {"cats": dict.fromkeys(labels, 1)}] for text, labels in EXPECTED],
    "fasttext.train": f"__label__shipping {LATE}\n\n__label__billing __label__shipping\t{TWICE}\n",
    "fasttext-last.txt": f"{LATE} __label__shipping\n{TWICE} __label__billing __label__shipping\n",
    "flags.csv": table(
        ["id", "comment_text", "billing", "question", "shipping"], [0, LATE, 0, 0, 1], [1, TWICE, 1.0, 0, 1]
    ),
    "crosses.csv": table(
        ["text", "billing", "login", "shipping"], [LATE, "", "", "x"], [TWICE, "X", "", "x"]
    ),
    "python.csv": table(["text", "label"], [LATE, "('shipping',)"], [TWICE, "['billing' 'shipping']"]),
    "postgres.csv": table(["text", "tags"], [LATE, "{shipping}"], [TWICE, '{billing,"shipping"}']),
    "pandas-list.json": COLUMNS,
    "pandas-columns.json": {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
    "pandas-index.json": dict(zip("ab", ROWS, strict=True)),
    "pandas-split.json": {"columns": list(COLUMNS), "index": [0, 1], "data": EXPECTED},
    "pandas-table.json": {"schema": {"fields": [{"name": "text"}] * 3}, "data": ROWS},
    "rows.json": [list(COLUMNS), *EXPECTED],
    "json-feed.json": {
        "title": "Desk",
        "authors": [{"name": "A", "url": "https://a.example"}] * 3,
        "items": [
            {"content_text": LATE, "tags": ["shipping"], "summary": "Late"},
            {"content_html": TWICE, "tags": ["billing", "shipping"], "summary": "Twice"},
        ],
    },
    "ghost.json": {
        "posts": [
            {"html": t, "excerpt": "Short", "tags": [{"name": n} for n in names]} for t, names in EXPECTED
        ]
    },
    "drupal.json": {
        "data": [{"attributes": {"body": {"value": t, "processed": t}, "tags": n}} for t, n in EXPECTED]
    },
    "elasticsearch.json": {"took": 1, "hits": {"hits": [{"_id": "a", "_source": row} for row in ROWS]}},
    "hub.parquet": saved_parquet(
        {"text": [LATE, TWICE], "queue": [[1], [0, 1]]},
        {"queue": {"feature": {"names": ["billing", "shipping"], "_type": "ClassLabel"}, "_type": "List"}},
        row_group_size=1,
    ),
    "rows.jsonl.zst": import_zstd().compress("\n".join(map(json.dumps, ROWS)).encode()),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_with_no_options(name):
    assert labelled(EXPORTS[name], name) == EXPECTED


def test_label_studio_may_annotate_only_far_down_or_two_things():
    tasks = [{"id": n, "data": {"text": LATE}, "annotations": []} for n in range(60)]
    tasks.append({"id": 60, "data": {"text": TWICE}, "annotations": [annotation("billing")]})
    assert labelled(tasks, "t.json")[-2:] == [(LATE, None), (TWICE, ["billing"])]
    tasks[-1]["annotations"][0]["result"] += annotation("high", name="urgency")["result"]
    with pytest.raises(ClassmarkError, match=r"label \(queue, urgency\)"):
        read(tasks, "t.json")
    assert labelled(tasks[::-1], "t.json", label_columns=["urgency"])[0] == (TWICE, ["high"])


def test_prodigy_gives_the_accepted_labels_of_a_text():
    answers = [("billing", "accept"), ("login", "reject"), ("shipping", "accept"), ("other", "ignore")]
    tasks = [{"text": TWICE, "label": label, "answer": answer} for label, answer in answers]
    assert labelled(tasks, "t.jsonl") == [(TWICE, ["billing"]), (TWICE, ["billing", "shipping"])]
    assert len(read(tasks, "t.jsonl", labelled=False)) == 4


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("C#", ["C#"]),
        ("C#Developer", ["C#Developer"]),
        ("C##Java", ["C#", "Java"]),
        ("Issue #5", ["Issue #5"]),
        ("http://a.example/terms#sport", ["http://a.example/terms#sport"]),
        (r'["caf\u00e9", "say \"hi\""]', ["café", 'say "hi"']),
        ("[{'id': 1, 'name': 'a'}]", ["a"]),
        ('[{"taxonomy": [["Sport", "Tennis"]]}]', ["Sport > Tennis"]),
        ("[0. 1. 0.]", ["1"]),
        ("3.0", ["3"]),
        ("1.200000e+01", ["12"]),
        ("1.10", ["1.10"]),
    ],
)
def test_a_label_cell_is_decoded(cell, labels):
    assert labelled(table(["text", "label"], [LATE, cell]), "t.csv") == [(LATE, labels)]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([[1, 0], [0, 1], [1, 1]], [["0"], ["1"], ["0", "1"]]),
        ([[0, 1], [1], [2]], [["0", "1"], ["1"], ["2"]]),
        ([1, "1.0", [1.0], "01"], [["1"]] * 4),
    ],
    ids=["one-hot", "class numbers", "spellings"],
)
def test_numbers_as_labels(cells, labels):
    assert [found for _, found in labelled([{"text": LATE, "label": c} for c in cells], "t.jsonl")] == labels


@pytest.mark.parametrize("cell", [[[0, 2, "ORG"]], [{"start": 0, "end": 2, "labels": ["ORG"]}]])
def test_marked_spans_are_no_categories(cell):
    assert "t.jsonl line 1 has" in labelled([{"text": LATE, "label": cell}], "t.jsonl")[0]


def test_flags_beside_a_column_of_names_are_labels_only_on_request():
    saved = table(["text", "queue", "urgent", "closed"], [LATE, "a", 1, 1], [TWICE, "a", 0, 0])
    assert labelled(saved, "t.csv") == [(LATE, None), (TWICE, None)]
    assert labelled(saved, "t.csv", label_columns=["urgent", "closed"])[0] == (LATE, ["urgent", "closed"])
    levels = table(["text", "one", "two"], [LATE, "a", "b"], [TWICE, "a", ""])
    assert labelled(levels, "t.csv", label_columns=["one", "two"]) == [(LATE, ["a > b"]), (TWICE, ["a"])]


def test_one_mistyped_flag_does_not_lose_its_category():
    rows = [[f"{LATE} {n}", n % 2, 1 - n % 2] for n in range(12)]
    *sound, mistyped = read(table(["text", "a", "b"], *rows, [TWICE, "1?", 1]), "t.csv")
    assert [record.document["labels"] for record in sound] == [["b"], ["a"]] * 6
    assert "other than 0 and 1" in mistyped.notes[0]


def test_a_short_first_document_is_not_the_header():
    saved = table(["text", "queue", "note"], ["Help", "z", ""], [LATE, "a", "seen"], [TWICE, "a", "seen"])
    assert [text for text, _ in labelled(saved, "t.csv")] == ["Help", LATE, TWICE]


def test_a_post_of_the_wordpress_api():
    post = {
        "id": 7,
        "date_gmt": "2026-01-05T10:00:00",
        "guid": {"rendered": "https://a.example/?p=7"},
        "title": {"rendered": "It&#8217;s <em>late</em>"},
        "content": {"rendered": f"\n<p>{LATE}</p>", "protected": False},
        "excerpt": {"rendered": "<p>My parcel</p>"},
        "categories": [3],
        "tags": [8],
        "_embedded": {"wp:term": [[{"taxonomy": "category", "name": "Q&amp;A"}], [{"name": "tag"}]]},
    }
    expected = {"id": "7", "title": "It’s late", "html": f"\n<p>{LATE}</p>", "labels": ["Q&A"]}
    assert [record.document for saved in (post, [post, post]) for record in read(saved, "t.json")] == [
        expected
    ] * 3


def test_a_wordpress_export_gives_its_posts_and_their_categories():
    item = """<item><title>A</title><content:encoded><![CDATA[{}]]></content:encoded><wp:post_type>{}
    </wp:post_type><category domain="post_tag">wet</category><category domain="category">shipping</category>
    <wp:comment><wp:comment_content>A comment that is longer than it</wp:comment_content></wp:comment>
    </item>"""
    saved = f"""<?xml version="1.0"?>\n<!-- Go to Tools > Import -->\n<!DOCTYPE rss [<!ELEMENT a ANY>]>
    <rss version="2.0" xmlns:wp="http://wordpress.org/export/1.2/"
    xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
    {item.format("logo", "attachment")}{item.format(LATE, "post")}</channel></rss>"""
    assert labelled(saved, "t.xml") == [(LATE, ["shipping"])]
    assert labelled(saved, "t.xml", labelled=False) == [(LATE, None)]


def test_a_feed_entry_keeps_its_story_its_plain_title_and_its_identity(tmp_path):
    saved = b"""<rss version="2.0" xmlns:m="http://search.yahoo.com/mrss/"><channel>
    <item><guid>post</guid><m:content><m:title>Gull</m:title><m:description type="plain">A gull on a post
    </m:description></m:content><title>&lt;b&gt;Fares&lt;/b&gt; rise</title><description>In May</description>
    </item>
    <item><guid>post</guid><m:description>A video</m:description><category>film</category></item>
    </channel></rss>"""
    first, second = (record.document for record in read(saved, "t.rss", labelled=False))
    assert (first["title"], first["html"], second["html"]) == ("Fares rise", "In May", "A video")
    assert first["id"] != second["id"]
    assert [(e["id"], e.get("labels")) for e in feed_entries(saved, "http://a.example/").documents] == [
        ("post", None)
    ] * 2
    (tmp_path / "boats").mkdir()
    (tmp_path / "boats/t.rss").write_bytes(saved)
    assert [record.document["labels"] for record in read_path(tmp_path)] == [["boats"]] * 2


def test_two_stray_quotes_swallow_no_rows():
    saved = 'text\tlabel\n"Never again\ta\nplain\tb\nA screen of 27"\tc\n"two\nlines"\td\n'
    texts = ['"Never again', "plain", 'A screen of 27"', "two\nlines"]
    assert [text for text, _ in labelled(saved, "t.tsv")] == texts


@pytest.mark.parametrize("name", ["t.tsv", "t.txt"])
def test_a_tab_separated_file_without_a_header(name):
    saved = "a\tone, two, three\n" * 4 + "b\tone\ttwo\n"
    with pytest.raises(ClassmarkError, match="--no-header"):
        read(saved, name)
    *whole, longer = labelled(saved, name, header=False, text_columns=["2"], label_columns=["1"])
    assert whole == [("one, two, three", ["a"])] * 4 and "has 3 cells, and most rows have 2" in longer


@pytest.mark.parametrize(
    "above", ["Export;March;all queues", "Date:;2027-01-04", "Title;Tickets\n", "A;2027"]
)
@pytest.mark.parametrize("given", [{}, {"text_columns": ["Anliegen"]}])
def test_a_title_line_is_not_the_header_of_unusual_columns(above, given):
    saved = f"{above}\nAnliegen;Team\n{LATE};a\n{TWICE};b\n{LOCKED};a\n"
    if given:
        assert [text for text, _ in labelled(saved, "t.csv", **given)] == [LATE, TWICE, LOCKED]
    else:
        with pytest.raises(ClassmarkError, match=r"Its columns are Anliegen, Team\."):
            read(saved, "t.csv")


@pytest.mark.parametrize(("telling", "first"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")])
def test_a_date_column_settles_its_own_order(telling, first):
    saved = "text,date\n" + "a,01/02/2024\n" * 200 + f"b,{telling}\nc,01/02/2024\n"
    records = read(saved, "t.csv")
    assert [record.document["date"] for record in records] == [first] * 200 + ["2024-02-13", first]
    assert not any(record.notes for record in records)


def test_a_merged_cell_labels_all_its_rows():
    rows = [[], [None, "label", "text"], [None, "a", LATE], [None, None, TWICE], [None, None, LOCKED]]
    assert labelled(saved_workbook(["B3:B4"], Data=rows), "t.xlsx") == [
        (LATE, ["a"]),
        (TWICE, ["a"]),
        (LOCKED, None),
    ]


def test_a_merged_cell_in_opendocument():
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    rows = [
        cell.format("", "label") + cell.format("", "text"),
        cell.format('table:number-rows-spanned="2"', "a") + cell.format("", LATE),
        "<table:covered-table-cell/>" + cell.format("", TWICE),
    ]
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="A">{body}</table:table>'
        archive.writestr(
            "content.xml", f"<office:spreadsheet {' '.join(spaces)}>{sheet}</office:spreadsheet>"
        )
    assert labelled(saved.getvalue(), "t.ods") == [(LATE, ["a"]), (TWICE, ["a"])]


def test_a_lookup_sheet_is_left_out_with_a_note():
    saved = saved_workbook(
        Queues=[["Category", "Description"], ["a", "Parcels"]],
        Data=[["Text", "Category"], [LATE, "a"], [TWICE, "b"]],
    )
    assert labelled(saved, "t.xlsx") == [(LATE, ["a"]), (TWICE, ["b"])]
    assert "Left out for their other columns: Queues" in read(saved, "t.xlsx")[0].notes[0]


def test_parquet_cells_of_every_type():
    columns = {
        "text": [LATE.encode(), TWICE.encode()],
        "label": [1, -1],
        "date": pyarrow.array([1_767_607_200_000_000_001, None], pyarrow.timestamp("ns")),
        "image": [{"bytes": b"\x89PNG"}, None],
    }
    saved = saved_parquet(columns, {"label": {"names": ["billing", "shipping"], "_type": "ClassLabel"}})
    when = datetime.datetime(2026, 1, 5, 10).isoformat()
    expected = [{"text": LATE, "labels": ["shipping"], "date": when}, {"text": TWICE}]
    assert [record.document for record in read(saved, "upload", max_bytes=1 << 20)] == expected
    with pytest.raises(ClassmarkError, match="damaged"):
        read(saved[:-20], "t.parquet")


def saved_word(text):
    document = docx.Document()
    document.add_heading("Report")
    document.add_table(1, 1).cell(0, 0).text = text
    document.add_paragraph("Yours, ").add_run("hidden").font.hidden = True
    document.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("name", ["t.docx", "standard input"])
def test_a_word_file_is_one_document(name):
    assert labelled(saved_word(LATE), name) == [(f"Report\n{LATE}\nYours,", None)]


@pytest.mark.parametrize(
    "pack",
    [
        lambda text: saved_parquet({"text": [text[:100_000]] * 30}),
        lambda text: import_zstd().compress(text.encode()),
        saved_word,
    ],
    ids=["parquet", "zstd", "word"],
)
def test_an_upload_may_not_expand_without_bound(pack):
    with pytest.raises(TooLarge, match="expands past"):
        read(pack("word " * 300_000), "upload", max_bytes=1 << 20)


def test_a_mailbox_gives_each_message():
    head = "From a@a.example Mon Jan  5 10:00:00 2026\nSubject: Late\nDate: 5 Jan 2026 10:00 +0000\n"
    saved = f"{head}\nHello\n\nFrom now on\n>From me\n\n{head}Content-Type: image/png\n\nx\n\n{head}\nBye\n"
    first, picture, last = read(saved, "Inbox")
    text = "Hello\n\nFrom now on\nFrom me"
    assert first.document == {"text": text, "title": "Late", "date": "2026-01-05T10:00:00+00:00"}
    assert "message 2 holds neither" in str(picture.problem) and last.document["text"] == "Bye"


@pytest.mark.parametrize("kind", ["warc", "arc"])
def test_a_crawl_is_read_past_stale_headers_and_bad_records(kind):
    packed = gzip.compress(b"<p>Hi")
    responses = [
        (b"Transfer-Encoding: chunked", b"<p>Hi"),
        (b"Content-Encoding: gzip", b"<p>Hi"),
        (b"Content-Encoding: gzip", packed[:10] + b"\xff" * 20),
        (
            b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked",
            b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed),
        ),
    ]
    start, record = {
        "warc": (
            b"",
            b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://a.example/\r\n"
            b"Content-Type: application/http\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n",
        ),
        "arc": (
            b"filedesc://a.arc 0.0.0.0 20260105100000 text/plain 6\n1 0 A\n\n",
            b"http://a.example/ 192.0.2.1 20260105100000 text/html %d\n%b\n",
        ),
    }[kind]
    blocks = [b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % response for response in responses]
    *stale, bad, sound = labelled(start + b"".join(record % (len(block), block) for block in blocks), "crawl")
    assert [*stale, sound] == [("<p>Hi", None)] * 3 and "cannot be unpacked" in bad


def test_a_sitemap_is_a_list_of_urls():
    saved = """\n<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="i">
    <url><i:image><i:loc>https://a.example/a.png</i:loc></i:image><loc> https://a.example/?a=1&b=2&amp;c
    </loc></url>
    <url><loc><![CDATA[https://a.example/?d&e]]></loc></url></urlset>"""
    urls = ["https://a.example/?a=1&b=2&c", "https://a.example/?d&e"]
    assert [record.document for record in read(saved, "sitemap.xml")] == [{"url": url} for url in urls]
    with pytest.raises(ClassmarkError, match="lists sitemaps"):
        read("<sitemapindex><sitemap><loc>https://a.example/1.xml</loc></sitemap></sitemapindex>", "t.xml")


def test_opml_is_a_list_of_feeds(tmp_path):
    (path := tmp_path / "feeds.xml").write_text(
        '<opml><body><outline text="R&D"><outline xmlUrl="https://a.example/?a&amp;b"/>'
        '<outline xmlurl="feed://b.example/"/></outline><outline xmlUrl="http://b.example/"/></body></opml>',
        "utf-16",
    )
    assert read_feed_list(path) == ["https://a.example/?a&b", "http://b.example/"]
    with pytest.raises(ClassmarkError, match="feeds=FILE"):
        list(read_path(path))


def test_an_empty_list_does_not_hide_that_labels_are_one_hot():
    table = b'text,labels\none,"[0, 1]"\ntwo,"[1, 0]"\nthree,[]\n'
    records = read_stream(io.BytesIO(table), "t.csv")
    assert [record.document["labels"] for record in records] == [["1"], ["0"], []]
