import csv

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.servers import sample

FILE = "Nr;Text\n1;The striker scored twice, and the coach praised his players.\n2;=1+1\n3;\n"


@pytest.fixture(scope="module")
def trained(service):
    return service.project(sample(), retrain_every=None)


def download(user, folder):
    with user.page.expect_download() as started:
        user.press("Download")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_file_comes_back_sorted_also_after_an_outage(visit, service, trained, tmp_path):
    user = visit(service, viewport={"width": 360, "height": 800})
    key = service.call("POST", "/v1/keys", {"scope": "submit", "project": trained})["secret"]
    user.sign_in(key, f"projects/{trained}/sort")
    user.upload("März 2027.csv", FILE)
    user.sees("3 rows in the file")
    user.audit()
    with service.frozen("worker"):
        user.press("Sort the file")
        user.sees("0 of 3 sorted")
        user.press("Stop")
        user.sees("Sorting was stopped")
        user.press("Sort the file")
        user.sees("0 of 3 sorted")
        user.page.context.set_offline(True)
        user.sees("The page keeps trying")
        user.page.context.set_offline(False)
    user.sees("März 2027-sorted.csv is ready")
    user.expect_error("ERR_INTERNET_DISCONNECTED")
    expect(user.page.locator(".figures > div", has_text="Not sorted").locator(".value")).to_have_text("1")
    user.audit()

    with download(user, tmp_path).open(encoding="utf-8-sig") as file:
        sport, formula, empty = csv.DictReader(file, delimiter=";")
    assert (sport["Nr"], sport["result_guess"], formula["Text"]) == ("1", "sport", "'=1+1")
    assert "line 4 has no text" in empty["result_error"]
    assert service.client.project(trained).documents.unlabelled == 0


def test_the_documents_that_a_search_lists_are_downloaded(admin, trained, tmp_path):
    admin.open(f"projects/{trained}/documents")
    admin.page.get_by_label("Category", exact=True).select_option("sport")
    admin.press("Download…")
    admin.audit()
    header, *rows = openpyxl.load_workbook(download(admin, tmp_path)).active.values
    wanted = [row["text"] for row in sample() if row["labels"] == ["sport"]]
    assert sorted(row[header.index("text")] for row in rows) == sorted(wanted)
    assert {row[header.index("labels")] for row in rows} == {'["sport"]'}


def test_articles_that_are_sorted_join_the_stories_without_replacing_others(admin, service):
    name = service.project(kind="stories")
    service.client.assign(name, [{"id": "1", "text": "Chess champion keeps her title"}])
    admin.open(f"projects/{name}/sort")
    admin.upload("news.csv", "id,text\n1,A comet passes Mars tonight\n")
    admin.page.get_by_label("Column with the id").select_option("")
    admin.press("Sort the file")
    admin.sees("In a story")
    assert len(list(service.client.documents(name))) == 2
