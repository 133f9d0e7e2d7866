"""Uploads past a request's limit, and the routes that answer with a file."""

import datetime
import gzip
import io
import json
from decimal import Decimal

import openpyxl
import pyarrow
import pytest
import xlsxwriter
from pyarrow import parquet

from classmark.readers import read_stream
from tests.servers import sample, until

ROWS = [
    {"Nr": "007", "text": "The striker scored twice, and the coach praised him."},
    {"Nr": "8", "text": "=A1"},
]
CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
TSV = "\n".join(map("\t".join, CELLS))


def workbook(*sheets):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"strings_to_formulas": False}) as book:
        for sheet in map(book.add_worksheet, sheets):
            for number, cells in enumerate(CELLS):
                sheet.write_row(number, 0, cells)
    return saved.getvalue()


def parquet_file():
    parquet.write_table(pyarrow.Table.from_pylist(ROWS), saved := io.BytesIO())
    return saved.getvalue()


def submit(service, project, name, data):
    query = {"collect": False, "publish": False}
    job = service.call("POST", f"/v1/projects/{project}/jobs", files={"file": (name, data)}, params=query)
    assert service.call("GET", f"/v1/jobs/{job['id']}?wait=60")["status"] == "done"
    return f"/v1/jobs/{job['id']}/file"


def sort(service, project, name, data):
    response = service.http.post(submit(service, project, name, data), files={"file": (name, data)})
    assert response.is_success, response.text
    return response.headers["Content-Disposition"].partition("filename=")[2], response.content


@pytest.mark.parametrize(
    ("name", "data", "returned"),
    [
        ("t.txt", lambda: TSV.encode("utf-16"), "t-sorted.tsv"),
        ("t.csv.gz", lambda: gzip.compress(TSV.replace("\t", ";").encode()), "t-sorted.csv"),
        ("t.xlsx", lambda: workbook("May"), "t-sorted.xlsx"),
        ("t.parquet", parquet_file, "t-sorted.parquet"),
        ("t.json", lambda: json.dumps(ROWS), "t-sorted.json"),
        ("t.jsonl", lambda: "\n".join(map(json.dumps, ROWS)), "t-sorted.jsonl"),
    ],
)
def test_a_jobs_file_comes_back_in_its_own_format(service, news, name, data, returned):
    given_name, content = sort(service, news, name, data())
    first, second = (record.row for record in read_stream(io.BytesIO(content), given_name))
    assert (given_name, first["Nr"], first["text"]) == (returned, "007", ROWS[0]["text"])
    assert (first.get("result_guess") or first["result"]["scores"][0]["label"]) == "sport"
    assert second["text"] == ("'=A1" if returned.endswith("sv") else "=A1")


def test_rows_of_several_sheets_say_where_they_were_and_stay_text(service, news):
    _, content = sort(service, news, "t.xlsx", workbook("May", "June"))
    rows = list(openpyxl.load_workbook(io.BytesIO(content)).active)
    assert [row[-1].value for row in rows[::2]] == [
        "result_source",
        "t.xlsx sheet May row 3",
        "t.xlsx sheet June row 3",
    ]
    assert {cell.data_type for row in rows for cell in row[:2]} == {"s"}


TYPED = {
    "text": "The striker scored twice.",
    "code": "007",
    "sum": "=1+1",
    "link": "https://example.org/",
    "count": 12,
    "zero": 0,
    "price": -2.5,
    "paid": False,
    "day": datetime.date(2026, 3, 4),
    "sent": datetime.datetime(2026, 3, 4, 17, 30),
    "at": datetime.time(8, 15),
    "took": datetime.timedelta(hours=30),
}


def test_a_sorted_workbook_keeps_the_type_of_each_cell(service, news):
    book = openpyxl.Workbook()
    book.active.append(list(TYPED))
    book.active.append(list(TYPED.values()))
    book.active["C2"].data_type = "s"
    book.save(saved := io.BytesIO())
    _, content = sort(service, news, "t.xlsx", saved.getvalue())
    header, row = openpyxl.load_workbook(io.BytesIO(content)).active
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert {name: cells[name].value for name in TYPED} == TYPED | {"day": datetime.datetime(2026, 3, 4)}
    assert "".join(cells[name].data_type for name in [*TYPED, "result_score"]) == "ssssnnnbddddn"
    assert cells["link"].hyperlink is None


def test_a_sorted_parquet_file_keeps_the_type_of_each_column(service, news):
    more = {"id64": 2**60 + 1, "fee": Decimal("1.50"), "utc": TYPED["sent"].replace(tzinfo=datetime.UTC)}
    given = pyarrow.Table.from_pylist([TYPED | more, {"text": "Shares fell."}])
    parquet.write_table(given, saved := io.BytesIO())
    _, content = sort(service, news, "t.parquet", saved.getvalue())
    returned = parquet.read_table(io.BytesIO(content))
    assert returned.select(given.column_names).to_pylist() == given.to_pylist()
    assert returned["result_score"].type == pyarrow.float64()


@pytest.mark.parametrize("other", ["text\nb\na\n", "text\na\n", "text\na\nb\nc\n"])
def test_results_are_never_put_beside_other_rows(service, news, other):
    path = submit(service, news, "t.csv", "text\na\nb\n")
    assert service.http.post(path, files={"file": ("t.csv", other)}).json()["code"] == "other_file"


def test_a_long_upload_is_one_job(service, news):
    _, content = sort(service, news, "t.csv", "text\n" + "".join(f"Match {n}\n" for n in range(10_001)))
    assert content.splitlines()[-1].startswith(b"Match 10000,")


def test_uploads_bring_the_metadata_that_the_project_reads_and_downloads_keep_it(service):
    name = service.project(metadata_features=["desk"])
    upload = {"file": ("t.csv", "id,text,label,desk\n1,Late,post,north\n")}
    service.call("POST", f"/v1/projects/{name}/documents", files=upload)
    for ending in ("csv", "xlsx", "parquet", "jsonl"):
        content = service.http.get(f"/v1/projects/{name}/documents/file?format={ending}").content
        [record] = read_stream(io.BytesIO(content), f"t.{ending}")
        assert record.document == {
            "id": "1",
            "text": "Late",
            "labels": ["post"],
            "labelled_by": "CLASSMARK_API_KEY",
            "metadata": {"desk": "north"},
        }


def test_a_clusters_project_names_its_clusters_in_both_kinds_of_file(service):
    name = service.project(sample()[::2], kind="clusters", retrain_every=None)
    [result] = service.client.assign(name, ROWS[0]["text"])
    _, sorted_file = sort(service, name, "t.tsv", TSV)
    found = service.http.get(f"/v1/projects/{name}/documents/file", params={"format": "tsv", "id": result.id})
    for content in (sorted_file, found.content):
        assert next(read_stream(io.BytesIO(content), "t.tsv")).row["result_cluster"] == result.cluster["name"]


def test_a_story_has_one_id_and_name_throughout_a_file(service):
    name, data = service.project(kind="stories"), TSV.replace("=A1", "Shares fell after a profit warning.")
    upload = {"file": ("t.tsv", data)}

    def rows(content):
        return [record.row for record in read_stream(io.BytesIO(content), "t.tsv")]

    unmatched = rows(sort(service, name, "t.tsv", data)[1])[0]
    assert (unmatched["result_cluster"], "result_guess" in unmatched) == ("", False)
    job = service.call("POST", f"/v1/projects/{name}/jobs?wait=60", files=upload)
    service.call("POST", f"/v1/projects/{name}/merges", {"ids": [r["cluster"]["id"] for r in job["results"]]})
    service.client.name_cluster(name, 1, "Final")
    returned = rows(service.http.post(f"/v1/jobs/{job['id']}/file", files=upload).content)
    assert [(row["result_cluster_id"], row["result_cluster"]) for row in returned] == [("1", "Final")] * 2
    stored = rows(service.http.get(f"/v1/projects/{name}/documents/file", params={"format": "tsv"}).content)
    assert [(row["result_cluster_id"], row["result_cluster"]) for row in stored] == [("1", "Final")] * 2


def test_a_closed_story_is_named_in_a_download_and_in_a_search(service):
    name = service.project(kind="stories", story_window=1)
    [first] = service.client.assign(name, [{"id": "old", "text": "A ferry sank off Malta."}])
    until(lambda: not service.client.clusters(name).clusters)
    service.client.name_cluster(name, first.cluster["id"], "The wreck")
    found = service.http.get(f"/v1/projects/{name}/documents/file", params={"format": "tsv", "id": "old"})
    assert next(read_stream(io.BytesIO(found.content), "t.tsv")).row["result_cluster"] == "The wreck"
    assert "The wreck" in service.cli("search", name, "ferry").stdout
