import datetime

import openpyxl
import pytest
import typer

from classmark.messages.documents import Document
from classmark.readers import read_path
from classmark.writers import files, parquet, workbook
from classmark.writers.cells import value_cell
from classmark.writers.documents import document_output
from classmark_cli.output import output_files

DOCUMENTS = [
    Document(id="007", text="=1+1", labels=["Arts, Culture", "a;b"], date="2026-01-05", metadata={"n": 1}),
    Document(id="1e3", text="<r><t>a</t> & b</r>", title="A &amp; B"),
    Document(id="long", html="<p>" + "word 😀 " * 10_000),
    Document(id="odd", text="bell\x07 _x0041_\r\n end "),
]


def write_documents(path, documents):
    output_files.write_documents(path, documents, document_output())


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json", "t.jsonl", "t.jsonl.gz", "t.jsonl.zst"])
def test_documents_read_back_as_they_were(tmp_path, monkeypatch, name):
    monkeypatch.setattr(workbook, "_SHEET_ROWS", 3)
    monkeypatch.setattr(parquet, "_ROW_GROUP_CHARACTERS", 1000)
    write_documents(tmp_path / name, DOCUMENTS)
    assert [Document(**record.document) for record in read_path(tmp_path / name)] == DOCUMENTS
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_workbook_holds_only_text_cells_that_excel_accepts(tmp_path):
    write_documents(tmp_path / "t.xlsx", DOCUMENTS)
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert max(len(cell.value.encode("utf-16-le")) for cell in cells) <= 2 * 32_767


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_value_that_a_format_would_change_is_written_as_text(tmp_path, name):
    day, moment = datetime.date(1850, 1, 2), datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC)
    rows = [
        {"text": "a", "long": 2**70, "large": 2**60 + 1, "time": day, "mixed": True, "list": [1]},
        {"text": "b", "long": 1, "large": 0.5, "time": moment, "mixed": 1.5, "list": float("inf")},
    ]
    files.write_file(tmp_path / name, rows, files.Output(dict, dict, list))
    for record, row in zip(read_path(tmp_path / name), rows, strict=True):
        assert list(map(value_cell, record.row.values())) == list(map(value_cell, row.values()))


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.jsonl.gz"])
def test_a_failure_leaves_the_old_file_and_no_documents_leave_an_empty_one(tmp_path, name):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_documents(path, (Document(text=str(1 / n)) for n in range(200, -1, -1)))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    write_documents(path, [])
    assert list(read_path(path)) == []


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(typer.BadParameter, match=r"\.parquet"):
        write_documents(tmp_path / "t.gz", DOCUMENTS)
