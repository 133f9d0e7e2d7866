import csv
import datetime
import io
import json

import openpyxl
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from classmark.errors import ClassmarkError
from classmark.readers import ReadOptions, preview, read_stream


def read(content, name="t.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    return list(read_stream(io.BytesIO(data), name, ReadOptions(**options)))


def outcomes(content, name="t.csv", **options):
    return [record.document or str(record.problem) for record in read(content, name, **options)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


cells = st.lists(st.sampled_from([*"ab ,;\t|\"'\\\n=é漢", "text", "label"]), max_size=30).map("".join)
rows = st.lists(st.tuples(cells, cells).map(lambda row: tuple(f"x{cell}x" for cell in row)), max_size=6)


@settings(max_examples=200)
@given(
    rows,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "Export, March\n\n", "sep=;\n", "Title,Tickets\nBy,Support\n\n"]),
)
@example([("x,text,label,category,title,x", "a")], ";", "utf-8", "\n", "")
def test_a_table_reads_back_however_it_was_saved(rows, delimiter, encoding, line_end, above):
    # With a tab on each of its lines, a quoted cell is indistinguishable from rows with stray quotes.
    assume(
        delimiter != "\t" or not any("\t" in cell and "\n" in "".join(row) for row in rows for cell in row)
    )
    csv.writer(table := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(
        [("TEXT", "Label "), *rows, ("", "")]
    )
    saved = (above + table.getvalue()).replace("\n", line_end).encode(encoding)
    assert outcomes(saved) == [{"text": text, "labels": [label]} for text, label in rows]


@settings(max_examples=100)
@given(rows, st.sampled_from(["lines", "array", "indented", "wrapped", "answer"]), st.booleans())
def test_json_reads_back_however_it_was_laid_out(rows, layout, escaped):
    objects = [{"Body": text, "Category": label} for text, label in [("first", "one"), *rows]]
    whole = {"wrapped": {"documents": objects}, "answer": {"status": "ok", "articles": objects}}
    saved = json.dumps(
        whole.get(layout, objects), ensure_ascii=escaped, indent=2 if layout == "indented" else None
    )
    if layout == "lines":
        saved = "\n".join(json.dumps(item, ensure_ascii=escaped) for item in objects)
    assert outcomes(saved, "t.json") == [{"text": o["Body"], "labels": [o["Category"]]} for o in objects]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Größere Städte – „schön“"),
        ("gbk", "中国男篮在主场战胜对手"),
        ("cp1251", "Команда выиграла матч"),
    ],
)
def test_legacy_encodings_are_recognised(encoding, text):
    assert outcomes(f"text;label\n{text};a\n".encode(encoding)) == [{"text": text, "labels": ["a"]}]


def test_a_guessed_encoding_is_named_and_can_be_overruled():
    saved = "text\nGröße\n".encode() + b"caf\xe9\n"
    assert "--encoding" in read(saved)[0].notes[0]
    assert not read(saved[:-5])[0].notes
    sound, stray = read(saved, encoding="utf-8")
    assert (sound.document, sound.notes) == ({"text": "Größe"}, ())
    assert "line 3 is not utf-8. Mend it" in str(stray.problem)


def test_bytes_of_another_encoding_far_down_are_reported_with_the_remedy():
    saved = ("text\n" + ("word " * 1000 + "\n") * 250 + "café\nend\n").encode("cp1252")
    assert "line 252 is not utf-8" in outcomes(saved)[-2]
    assert outcomes(saved, encoding="cp1252")[-2:] == [{"text": "café"}, {"text": "end"}]


def test_a_bad_row_is_reported_with_its_line_and_the_rest_is_read():
    first, extra, empty, last = outcomes('text,label\n"two\nlines",a\none,too,many\n,b\nlast,c\n')
    assert (first["text"], last["text"]) == ("two\nlines", "last")
    assert extra.startswith("t.csv line 4 has 3 cells") and empty == "t.csv line 5 has no text."


def test_a_stray_quote_swallows_no_rows():
    saved = 'text\tlabel\n"Never again\ta\nplain\tb\n"Yes," she said\tc\nend\td\n'
    assert [d["text"] for d in outcomes(saved, "t.tsv")] == [
        '"Never again',
        "plain",
        '"Yes," she said',
        "end",
    ]


def test_quotes_that_never_close_take_linear_time():
    assert len(read("text,label\n" + 'a","b\n' * 50_000)) == 2


def test_a_single_column_keeps_its_commas():
    assert outcomes("Text\nHello, world\n") == [{"text": "Hello, world"}]


def test_a_value_that_is_a_usual_name_is_not_the_header():
    with pytest.raises(ClassmarkError, match="Its columns are Anliegen, Queue"):
        read("Anliegen,Queue\nTypo on the page,content\nRefund,billing\n")


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("Body,Content", {}, r"could be the text \(Body, Content\).*--text-column"),
        ("text,label,category", {}, r"could be the label \(label, category\).*--label-column"),
        (
            "Subject,Body,Queue",
            {"label_columns": ["Team"]},
            "no column Team. Its columns are Subject, Body, Queue",
        ),
    ],
)
def test_unclear_columns_are_listed(header, options, message):
    with pytest.raises(ClassmarkError, match=message):
        read(f"{header}\n{header.lower()[::-1]}\n", **options)


def test_unclear_labels_do_not_matter_to_a_job():
    assert outcomes("text,label,category\na,b,c\n", labelled=False) == [{"text": "a"}]


def test_markup_in_a_content_column_is_html():
    assert outcomes("content\n<p>Hi</p>\n<3 you\n") == [{"html": "<p>Hi</p>"}, {"text": "<3 you"}]


def test_given_columns_are_joined():
    [document] = outcomes("A,B,Queue\nhi,there,x\n", text_columns=["a", "B"], label_columns=["queue"])
    assert document == {"text": "hi\n\nthere", "labels": ["x"]}


def test_columns_without_a_header_go_by_number():
    documents = outcomes(
        '"3","Oil rises"\n"2","Cup won"\n', header=False, text_columns=["2"], label_columns=["1"]
    )
    assert documents == [{"text": "Oil rises", "labels": ["3"]}, {"text": "Cup won", "labels": ["2"]}]


def test_prose_under_an_unusual_name_beats_a_title_or_a_short_remark():
    prose = "The parcel came late and the box was wet. " * 2
    [document] = outcomes(f"Title,Comment,Anliegen\nLate,seen,{prose}\n")
    assert document == {"title": "Late", "text": prose}


@pytest.mark.parametrize(
    ("column", "cell", "separator", "labels"),
    [
        ("label", "Arts, Culture", None, ["Arts, Culture"]),
        ("label", "a/b", "/", ["a", "b"]),
        ("label", "['a', 'b, c']", None, ["a", "b, c"]),
        ("label", "[EU] Billing [old]", None, ["[EU] Billing [old]"]),
        ("tags", "a, b", None, ["a", "b"]),
        ("labels", "Arts, Culture; Sport", None, ["Arts, Culture", "Sport"]),
    ],
)
def test_several_labels_in_a_cell(column, cell, separator, labels):
    assert outcomes(f'text,{column}\nx,"{cell}"\n', label_separator=separator)[0]["labels"] == labels


@pytest.mark.parametrize(
    ("cell", "order", "date"),
    [
        ("2024-01-31", None, "2024-01-31"),
        ("2024/01/02", "dmy", "2024-01-02"),
        ("31.01.2024", None, "2024-01-31"),
        ("2 Jan 2024 10:30 +0100", None, "2024-01-02T10:30:00+01:00"),
        ("04/Mar/24 1:15 PM", None, "2024-03-04T13:15:00"),
        ("01/02/2024", "dmy", "2024-02-01"),
        ("01/02/2024", "mdy", "2024-01-02"),
        ("01/02/2024", None, None),
        ("2024-02-31", None, None),
        ("45365", None, None),
    ],
)
def test_a_date_is_certain_or_left_out_with_a_note(cell, order, date):
    [record] = read(f"text,date\nx,{cell}\n", date_order=order)
    assert (record.document.get("date"), not record.notes) == (date, date is not None)


def test_a_workbook_is_read_past_notes_and_titles():
    table = [[], [None, "Tickets"], [None, "ID", "Text", "Label", "Date"]]
    table += [[None, 7, "late", 3, datetime.date(2024, 1, 2)], [None, 8, None, 3]]
    assert outcomes(workbook(Notes=[["Title", "Export"]], Data=table), "t.xlsx") == [
        {"id": "7", "text": "late", "labels": ["3"], "date": "2024-01-02"},
        "t.xlsx row 5 has no text.",
    ]


def test_every_sheet_with_a_table_is_read_unless_one_is_named():
    saved = workbook(May=[["text", "label"], ["a", "x"]], June=[["text", "label"], ["b", "y"]])
    assert [record.place for record in read(saved, "t.xlsx")] == [
        "t.xlsx sheet May row 2",
        "t.xlsx sheet June row 2",
    ]
    assert outcomes(saved, "t.xlsx", sheet="June") == [{"text": "b", "labels": ["y"]}]


def test_bad_json_lines_fail_alone():
    lines = [
        '{"text": "a \\ud83d", "id": NaN}',
        '{"text": ',
        "7",
        '{"text": [["a"]]}',
        "[" * 9999,
        '{"text": "z"}',
    ]
    first, *problems, last = outcomes("\n".join(lines), "t.jsonl")
    assert (first, last) == ({"text": "a \ufffd"}, {"text": "z"})
    assert [problem.split()[2] for problem in problems] == ["2", "3", "4", "5"]


def test_a_ticket_is_its_summary_and_description_with_every_label():
    reply = "We are looking into this and will be in touch. " * 3
    saved = (
        f"Summary,Labels,Labels,Description,Comment,Comment\nLate,a,b,No parcel,{reply},{reply}\nLost,a,,,,\n"
    )
    assert outcomes(saved) == [
        {"title": "Late", "text": "No parcel", "labels": ["a", "b"]},
        {"title": "Lost", "labels": ["a"]},
    ]


def test_the_marks_of_an_empty_cell_are_no_ids_or_labels():
    assert outcomes("id,text,label\nNULL,a,#N/A\n\\N,b,None\n") == [
        {"text": "a"},
        {"text": "b", "labels": ["None"]},
    ]


def test_rows_that_would_replace_each_other_are_kept_or_noted():
    saved = "id,text,label\n1,a,x\n1,b,y\n1,a,X\n1,a,z\n,c,x\n,c,y\n"
    records = read(saved)
    assert [record.document.get("id") for record in records] == ["1", None, "1", "1", None, None]
    assert [len(record.notes) for record in records] == [0, 1, 0, 1, 0, 1]
    assert outcomes(saved, labelled=False)[1] == {"id": "1", "text": "b"}


PROSE = "The parcel came late and the box was wet. " * 2


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"page": {"text": PROSE}, "user": {"id": 7}, "category": {"name": "a"}}, {}),
        ({"_id": {"$oid": "7"}, "text": [PROSE], "labels": [{"id": 1, "name": "a"}]}, {}),
        ({"body": PROSE, "metadata": {"queue": "a"}}, {"label_columns": ["metadata.queue"]}),
    ],
)
def test_nested_json_fields_are_columns(fields, options):
    [document] = outcomes(json.dumps(fields), "t.jsonl", **options)
    document.pop("metadata", None)
    assert document == {"text": PROSE, "labels": ["a"]}


def test_a_json_field_may_first_appear_far_down():
    saved = '{"text": "a"}\n' * 100 + '{"id": 1, "labels": []}\n'
    assert outcomes(saved, "t.jsonl")[-1] == {"id": "1", "labels": []}


def test_a_long_json_array_streams_and_names_the_line_where_it_breaks():
    saved = json.dumps([{"text": "word " * 200}] * 3000, indent=1)
    assert len(read(saved, "t.json")) == 3000
    with pytest.raises(ClassmarkError, match="line 9000"):
        read(saved[:-20], "t.json")


def test_a_preview_counts_every_row():
    found = preview(io.BytesIO(b"Export\n\ntext;label\n" + b"same;x\n" * 3 + b"other;\n;x\n"), "t.csv")
    assert (found.total, found.repeats, found.unreadable, found.labelled) == (5, 2, 1, 3)
    assert (found.header_row, found.findings.delimiter, found.problems) == (
        3,
        ";",
        ["t.csv line 8 has no text."],
    )


def test_a_file_that_is_no_table_is_previewed_by_its_first_words():
    assert preview(io.BytesIO(b"A short note"), "t.md").examples == [["A short note", ""]]


def test_an_upload_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr("classmark.limits.UPLOAD_DOCUMENTS", 2)
    assert preview(io.BytesIO(b"text\na\nb"), "t.csv").total == 2
    with pytest.raises(ClassmarkError, match="at most 2 documents"):
        preview(io.BytesIO(b"text\na\nb\nc"), "t.csv")


@pytest.mark.parametrize(
    ("data", "options", "document"),
    [
        ("id,text\n1,a", {"id_column": ""}, {"text": "a"}),
        ("id,nr,text\n1,2,a", {"id_column": "Nr"}, {"id": "2", "text": "a"}),
        ("id,text\n\nnote,body\nb,a", {"header_row": 3}, {"text": "a"}),
        ("text~label\na, b~x", {"delimiter": "~"}, {"text": "a, b", "labels": ["x"]}),
        ("text\tx,y\na\tb", {"delimiter": "tab"}, {"text": "a"}),
    ],
)
def test_the_id_column_the_header_row_and_the_delimiter_can_be_given(data, options, document):
    [record] = read_stream(io.BytesIO(data.encode()), "t.csv", ReadOptions(**options))
    assert record.document == document


@pytest.mark.parametrize(
    "options", [{"header_row": 2}, {"header_row": 9}, {"delimiter": ";;"}, {"id_column": "nr"}]
)
def test_options_that_do_not_fit_the_file_are_refused(options):
    with pytest.raises(ClassmarkError, match=r"no names of columns|between columns|no column nr"):
        list(read_stream(io.BytesIO(b"text\n\na\n"), "t.csv", ReadOptions(**options)))


def test_a_preview_offers_the_columns_even_when_they_are_unclear():
    clear = preview(io.BytesIO(b"Body,Queue\nhi,x\n"), "t.csv")
    unclear = preview(io.BytesIO(b"A,B\nhi,x\n"), "t.csv")
    assert (clear.roles, clear.rows, clear.unclear) == ({"text": ["Body"]}, [["hi", "x"]], None)
    assert (unclear.columns, unclear.rows) == (["A", "B"], [["hi", "x"]]) and unclear.unclear
