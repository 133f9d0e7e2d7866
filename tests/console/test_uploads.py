import io
import re

import openpyxl
import pytest
from playwright.sync_api import expect

from classmark.environment import Environment
from classmark.server.store import database, tables
from tests.worker.sites import HTML, Site

ROWS = "\n".join(f"{'Red apples and ripe pears ' * 3}{n},{'Some long remark ' * 5},fruit" for n in range(3))


def test_unclear_columns_are_chosen_and_bad_rows_named(admin, service):
    name = service.project()
    admin.open(f"projects/{name}/add")
    admin.upload("odd.csv", f"Wording,Remark,Queue\n{ROWS}\na cell alone")
    admin.sees("odd.csv has no clear text column")
    admin.page.get_by_role("checkbox", name="Wording").check()
    admin.page.get_by_label("Column with the category").select_option("Queue")
    expect(admin.page.locator("th .badge")).to_have_text(["Text", "Category"])
    admin.page.get_by_label("Train when").uncheck()
    admin.press("Add documents")
    admin.sees("3 documents stored")
    expect(admin.page.locator("dialog")).to_contain_text("odd.csv line 5 has 1 cells")
    admin.press("Continue")
    admin.sees("3 documents, 3 of them labelled")

    admin.follow("Add documents")
    admin.press("Take out", "Take out")
    admin.sees("Taken out.")
    assert list(service.client.documents(name)) == []


def test_a_file_whose_ids_belong_to_other_documents_can_keep_both(admin, service):
    name = service.project()
    service.client.add(name, {"id": "1", "text": "The striker scored twice", "labels": ["sport"]})
    admin.open(f"projects/{name}/add")
    admin.upload("second.csv", "id,text,label\n1,Shares fell on Monday,business\n")
    admin.sees("Columns with the text")
    admin.page.get_by_label("Train when").uncheck()
    admin.press("Add documents")
    admin.sees("These ids are already in use")
    admin.expect_refusal(409)
    admin.press("Keep both")
    admin.sees("got new ids")
    admin.press("Continue")
    admin.sees("2 documents, 2 of them labelled")


def test_what_a_file_would_lose_is_shown_until_it_is_settled(admin):
    admin.open("new")
    admin.upload("t.csv", "text,label,date\n" + "a,x,2024-01-01\n" * 20 + "b,y,01/02/2024\n")
    admin.sees("read two ways")
    admin.page.get_by_text("More ways to read the file", exact=True).click()
    admin.page.get_by_label("Dates").select_option("dmy")
    expect(admin.page.get_by_text("read two ways")).to_have_count(0)


def tally(place):
    return {
        row.locator("dt").inner_text(): row.locator("dd").inner_text()
        for row in place.locator(".tally div").all()
    }


def test_the_preview_says_what_will_happen_and_the_account_what_did(admin, service):
    name = service.project()
    stored = [{"id": str(n), "text": f"Stored text {n}", "labels": ["a"]} for n in range(4)]
    service.client.add(name, stored)
    rows = ["0,Stored text 0,a", "1,Stored text 1,b", "2,Something else,a", *["7,New,a"] * 3, "8,,a"]
    admin.open(f"projects/{name}/add")
    admin.upload("week.csv", "\n".join(["id,text,label", *rows]))
    admin.sees("7 rows in the file")
    assert tally(admin.page) == {
        "New": "1",
        "Will replace a stored text that has the same id": "1",
        "Stored already, and will get new labels or details": "1",
        "Stored already, and will stay as they are": "1",
        "Repeat an earlier row, and will be stored once": "2",
        "Will be left out": "1",
    }
    admin.audit()
    assert len(service.call("GET", f"/v1/projects/{name}/batches")["batches"]) == 1

    admin.page.get_by_label("Train when").uncheck()
    admin.press("Add documents")
    admin.sees("4 documents stored")
    assert list(tally(admin.page.locator("dialog")).values()) == ["1", "1", "1", "1", "2", "1"]
    admin.sees("week.csv line 8 has no text")
    admin.press("Continue")
    admin.sees("5 documents, 5 of them labelled")


def test_the_sheet_header_row_delimiter_and_id_column_can_be_chosen(admin, service):
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("text", "label"), ("An example for the team", "none")] * 5:
        workbook.active.append(row)
    sheet = workbook.create_sheet("March")
    for row in [
        ("Text", "Label", "Unit"),
        (),
        ("Nr", "Message", "Topic"),
        (7, "Late", "post"),
        (8, "Dear", "fees"),
    ]:
        sheet.append(row)
    workbook.save(saved)
    admin.open("new")
    admin.fill("Project name", "chosen")
    admin.page.locator("[type=file]").set_input_files(
        {"name": "t.xlsx", "mimeType": "", "buffer": saved.getvalue()}
    )
    admin.page.get_by_label("Sheet").select_option("March")
    admin.sees("3 rows in the file")
    admin.page.get_by_text("More ways to read the file", exact=True).click()
    admin.fill("Row with the names", "3")
    admin.page.keyboard.press("Enter")
    admin.sees("2 rows in the file")
    admin.page.get_by_label("Column with the id").select_option("Nr")
    expect(admin.page.locator("th .badge")).to_have_text(["Id", "Text", "Category"])
    assert "chosen" not in [project.name for project in service.client.projects()]
    admin.press("Create project")
    admin.sees("2 documents stored")
    assert {one.id: one.labels for one in service.client.documents("chosen")} == {
        "7": ["post"],
        "8": ["fees"],
    }

    admin.open("new")
    admin.upload("t.csv", "text,label|kind\nLate, again|post\n")
    admin.page.get_by_text("More ways to read the file", exact=True).click()
    admin.page.get_by_label("Between the columns").select_option("|")
    expect(admin.page.locator("th bdi")).to_have_text(["text,label", "kind"])


def test_a_long_upload_that_is_interrupted_says_what_is_stored_and_can_be_finished(admin, service):
    def store_a_part_and_fail(route):
        service.client.add(name, [{"text": f"text {n}", "labels": ["x"]} for n in range(4)])
        admin.page.context.set_offline(True)
        route.abort("internetdisconnected")

    name = service.project()
    admin.open(f"projects/{name}/add")
    admin.upload("long.csv", "text,label\n" + "".join(f"text {n},x\n" for n in range(10_001)))
    admin.sees("10,001 rows in the file")
    admin.page.get_by_label("Train when").uncheck()
    admin.page.route(re.compile("/documents"), store_a_part_and_fail, times=1)
    admin.press("Add documents")
    admin.sees("a part of the file may be stored")
    admin.page.context.set_offline(False)
    admin.sees("Stored so far: 4 of its 10,001 documents")
    admin.press("Add documents", "Continue")
    admin.sees("10,001 documents, 10,001 of them labelled")
    admin.expect_error("ERR_INTERNET_DISCONNECTED")


def test_batches_show_their_origin_with_suspects_first_and_corrections_folded(admin, service):
    name = service.project()
    texts = [{"id": str(n), "text": f"Text {n}", "labels": ["a"]} for n in range(4)]
    [upload] = service.client.add(name, texts, file_name="<b>march</b>.csv")
    for n in range(3):
        service.client.add(name, {"id": str(n), "labels": ["b"]})
    service.client.rename(name, {"a": "c"})
    with database.connect(Environment(home=service.home, database_url=None)).begin() as db:
        db.execute(tables.batches.update().filter_by(id=upload.batch).values(suspect=True))
    admin.open(f"projects/{name}/add")
    rows = admin.page.locator("tbody tr")
    expect(rows).to_have_text(
        [
            re.compile("<b>march</b>.csv.*Made the model worse.*Upload.*4 documents.*the main key"),
            re.compile("a → c.*Renaming.*1 document.*the main key"),
            re.compile("3 corrections"),
        ]
    )
    admin.press("Show them")
    expect(rows).to_have_count(6)
    expect(rows.last).to_contain_text("Labelled as b")
    admin.audit()
    rows.last.get_by_role("button").click()
    admin.press("Take out")
    admin.sees("2 corrections")
    expect(rows).to_have_count(5)
    assert [one.labels for one in service.client.documents(name, id=["0"])] == [["c"]]


def test_a_new_project_keeps_what_was_typed_and_shows_how_it_is_read(admin):
    def choose(goal):
        admin.page.get_by_role("radio", name=goal).check()

    admin.open("new")
    admin.upload("nothing.csv", "")
    admin.sees("nothing.csv is empty")
    admin.fill("paste web addresses", "https://example.org/a sport")
    choose("Describe my categories")
    typed = "billing:invoices\n- delivery - late parcels\nthe 10:30 news\nother: see: the rest"
    categories = admin.page.get_by_role("textbox", name="Your categories")
    categories.fill(typed)
    choose("Follow news stories")
    choose("Describe my categories")
    expect(categories).to_have_value(typed)
    expect(admin.page.get_by_label("paste web addresses")).to_have_value("https://example.org/a sport")
    expect(admin.page.locator("td strong")).to_have_text(["billing", "delivery", "the 10:30 news", "other"])
    expect(admin.page.locator("td .cell")).to_have_text(
        ["invoices", "late parcels", "Not said", "see: the rest"]
    )
    admin.audit()

    admin.upload("header.csv", "text,label\n")
    admin.sees("This file holds no documents")
    admin.press("Create project")
    admin.sees("header.csv has no documents")

    admin.press("Choose another file")
    admin.upload("odd.csv", f"Wording,Remark,Queue\n{ROWS}")
    expect(admin.page.get_by_label("Project name")).to_have_value("odd")
    admin.page.get_by_role("checkbox", name="Remark").check()
    choose("Discover topics")
    expect(admin.page.get_by_label("Column with the category")).to_be_hidden()
    expect(admin.page.locator("th:has(.badge) bdi")).to_have_text(["Remark"])


@pytest.mark.parametrize("cut_at", ["documents", "trainings"])
def test_creating_a_project_can_be_repeated_after_a_network_cut(admin, service, cut_at):
    def cut(route):
        admin.page.context.set_offline(True)
        route.abort("internetdisconnected")

    admin.open("new")
    admin.upload(f"cut {cut_at}.csv", "text,label\nLate,post\nDear,fees\n")
    admin.sees("2 rows in the file")
    admin.page.route(re.compile(f"/{cut_at}"), cut, times=1)
    admin.press("Create project")
    expect(admin.page.locator("form .notice.bad")).to_contain_text("The service does not answer")
    assert service.client.project(f"cut-{cut_at}").model is None
    admin.page.context.set_offline(False)
    admin.press("Create project")
    if cut_at == "trainings":
        admin.sees("Were stored already")
        admin.press("Continue")
    admin.page.wait_for_url(re.compile("/training"))
    assert service.client.project(f"cut-{cut_at}").documents.labelled == 2
    admin.expect_error("ERR_INTERNET_DISCONNECTED")


def test_a_new_project_never_takes_an_existing_name(admin, service, news):
    admin.open("new")
    admin.fill("paste web addresses", f"{service.url}/healthz sport")
    admin.fill("Project name", news)
    admin.press("Create project")
    admin.sees(f"There is already a project called {news}")


def test_pasted_addresses_are_fetched_and_one_can_be_tried(admin, service):
    topics = {"fruit": "ripe apples and pears in the orchard", "cars": "fast engines and wheels on the road"}
    routes = {
        f"/{label}{n}": (200, HTML, f"<title>Page {n}</title><p>All about {words}.".encode())
        for label, words in topics.items()
        for n in range(3)
    }
    with Site(routes) as site:
        admin.open("new")
        admin.fill(
            "paste web addresses", "\n".join(f"{site.url}{path} {path[1:-1]}" for path in [*routes, "/cars9"])
        )
        admin.fill("Project name", "pasted")
        admin.press("Create project")
        admin.sees("1 page could not be read")
        admin.follow("Try it")
        admin.sort(f"{site.url}/cars1")
        expect(admin.page.locator(".answer .scores dt").first).to_have_text("cars")
        admin.sees("All about fast engines")


@pytest.mark.encoder
def test_described_categories_need_no_documents(admin):
    admin.open("new")
    admin.page.get_by_role("radio", name="Describe my categories").check()
    admin.page.get_by_role("textbox", name="Your categories").fill(
        "sport: football and tennis\nfood: cooking"
    )
    admin.fill("Project name", "described")
    admin.press("Create project")
    admin.sees("too few labelled examples to be tested")
    admin.follow("All versions")
    admin.follow("Version 1")
    admin.sees("Nothing to measure yet")
    admin.follow("Try it")
    admin.sort("A recipe for onion soup")
    expect(admin.page.locator(".answer .scores dt").first).to_have_text("food")
