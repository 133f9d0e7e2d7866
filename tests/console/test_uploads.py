import pytest
from playwright.sync_api import expect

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
    admin.sees("1 document left out")
    admin.press("Continue")
    admin.sees("3 documents, 3 of them labelled")

    admin.follow("Add documents")
    admin.press("Take out", "Take out")
    admin.sees("Taken out. The next training will go without it.")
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
    admin.sees("2 documents, 2 of them labelled")


def test_what_a_file_would_lose_is_shown_until_it_is_settled(admin):
    admin.open("new")
    admin.upload("t.csv", "text,label,date\n" + "a,x,2024-01-01\n" * 20 + "b,y,01/02/2024\n")
    admin.sees("read two ways")
    admin.page.get_by_text("More ways to read the file", exact=True).click()
    admin.page.get_by_label("Dates").select_option("dmy")
    expect(admin.page.get_by_text("read two ways")).to_have_count(0)


def test_a_file_past_the_limits_names_the_command_and_leaves_no_project(admin, service):
    admin.open("new")
    admin.upload("huge.csv", "text,label\n" + "".join(f"text {n},x\n" for n in range(10_001)))
    admin.sees("Columns with the text")
    admin.press("Create project")
    admin.sees("classmark train PROJECT FILE")
    admin.expect_refusal(413)
    assert "huge" not in [project.name for project in service.client.projects()]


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
    admin.follow("See how it does")
    admin.sees("Nothing to measure yet")
    admin.follow("Try it")
    admin.sort("A recipe for onion soup")
    expect(admin.page.locator(".answer .scores dt").first).to_have_text("food")
