"""Schemes, rules and model files in the console."""

import pytest
from playwright.sync_api import expect

from tests.servers import sample, until

SCHEME = """id,parent,name,description
1,,Sports,Games and races
2,1,Tennis,
3,1,Chess,
4,,Money,
"""
PHONE = {"width": 375, "height": 700}


def labels(service, name):
    return sorted(category.label for category in service.client.categories(name))


def row(visitor, name):
    return visitor.page.locator(".node").filter(has=visitor.page.get_by_role("link", name=name, exact=True))


def test_a_scheme_is_imported_searched_and_edited(admin, service):
    name = service.project(retrain_every=None)
    admin.open(f"projects/{name}/categories")
    admin.press("Import a scheme")
    admin.upload("scheme.csv", SCHEME.replace("3,1,", "3,9,"))
    admin.press("Import")
    expect(admin.page.get_by_role("alert")).to_contain_text("'9'")
    admin.expect_refusal(422)
    admin.upload("scheme.csv", SCHEME)
    expect(admin.page.get_by_role("alert")).to_have_count(0)
    admin.press("Import")
    admin.sees("It has 4 categories")
    admin.press("Close", "Below Sports")
    row(admin, "Tennis").get_by_role("button", name="Edit").click()
    admin.fill("Other names", "Wimbledon")
    admin.press("Save")
    admin.sees("Also: Wimbledon")  # the branch has stayed open
    row(admin, "Tennis").get_by_role("button", name="Edit").click()
    admin.press("Add below")
    admin.page.get_by_label("Name", exact=True).fill("<b>Doubles")
    admin.press("Add")
    expect(row(admin, "<b>Doubles")).to_be_visible()
    row(admin, "Money").get_by_role("button", name="Edit").click()
    admin.press("Remove…")
    admin.sees("It leaves the scheme")
    admin.press("Remove")
    admin.sees("1 category removed")
    admin.page.set_viewport_size(PHONE)
    admin.audit()

    admin.fill("Find a category", "wimbledon")
    admin.sees("1 match.")
    admin.press("Rename")
    admin.fill("New name", "Rackets > Tennis")
    admin.press("Rename")
    admin.sees("Rackets > ")
    moved = ["Rackets", "Rackets > Tennis", "Rackets > Tennis > <b>Doubles"]
    assert labels(service, name) == [*moved, "Sports", "Sports > Chess"]


def test_a_large_scheme_is_never_loaded_whole(admin, service):
    name = service.project(retrain_every=None)
    scheme = [{"label": f"Topic {n}"} for n in range(12_000)] + [{"label": "Zebras", "aliases": ["Quagga"]}]
    service.http.put(f"/v1/projects/{name}/categories", json={"categories": scheme}).raise_for_status()
    service.client.add(name, {"id": "a", "text": "Stripes on the savannah"})
    admin.open(f"projects/{name}/categories")
    admin.press("Show more")
    expect(admin.page.locator(".node")).to_have_count(200)

    admin.open(f"projects/{name}/documents")
    admin.page.get_by_text("Stripes on the savannah").click()
    admin.fill("Another category", "topic 1")
    matches = admin.page.get_by_role("group", name="Matches").get_by_role("button")
    expect(matches).to_have_count(8)
    expect(matches.first).to_have_text("Topic 1")
    admin.fill("Another category", "quag")
    expect(matches).to_have_text(["Zebras"])
    assert admin.page.locator("dialog *").count() < 100
    admin.page.keyboard.press("ArrowDown")
    admin.page.keyboard.press("Enter")
    expect(admin.page.locator("dialog")).to_have_count(0)
    assert until(lambda: next(service.client.documents(name)).labels) == ["Zebras"]


def test_rules_metadata_and_the_encoder_are_set(admin, service):
    first = {"if": {"metadata.paid": True, "phrase": "refund"}, "then": "Money"}
    name = service.project(rules=[first], retrain_every=None)
    admin.open(f"projects/{name}/settings")
    admin.press("Add a rule")
    added = admin.page.locator(".rules > li").last
    added.get_by_label("Value").fill("example.org")
    added.get_by_label("Then the category").fill("Sports")
    added.get_by_role("button", name="Move up").click()
    admin.fill("Metadata that the model reads", "source\nplan")
    admin.fill("Encoder of the accurate profile", "multilingual")
    admin.page.set_viewport_size(PHONE)
    admin.audit()
    admin.press("Save settings")
    admin.sees("Settings saved")
    saved = service.http.get(f"/v1/projects/{name}").json()
    assert saved["rules"] == [{"if": {"domain": "example.org"}, "then": "Sports"}, first]
    assert (saved["metadata_features"], saved["encoder"]) == (["source", "plan"], "multilingual")


@pytest.mark.parametrize("goal", ["Start from a scheme", "Use ready-made categories"])
def test_a_project_starts_from_categories_alone(admin, service, goal):
    name, from_file = goal.split()[0].lower(), "scheme" in goal
    # The training would download an encoder, so the page is told that one is queued.
    admin.page.route("**/trainings", lambda route: route.fulfill(status=202, json={"id": "0"}))
    admin.open("new")
    admin.page.get_by_role("radio", name=goal).check()
    if from_file:
        admin.page.get_by_label("Scheme file").set_input_files(
            {
                "name": "scheme.csv",
                "mimeType": "text/csv",
                "buffer": SCHEME.replace("\n", ",owner\n").encode(),
            }
        )
        admin.fill("Encoder", "multilingual")
    admin.fill("Project name", name)
    admin.audit()
    with admin.page.expect_request("**/trainings"):
        admin.press("Create project")
        if from_file:
            admin.sees("Columns that were not read: owner")
            admin.press("Continue")
    admin.expect_refusal(404)
    project, listed = service.client.project(name), service.http.get(f"/v1/projects/{name}/categories").json()
    assert (project.profile, project.encoder) == ("accurate", "multilingual")
    assert listed.get("closed", False) == from_file
    assert ("Sports > Tennis" if from_file else "business") in labels(service, name)
    assert listed["categories"][0]["description"]


def test_a_model_is_downloaded_and_imported(admin, service, news, tmp_path):
    admin.open(f"projects/{news}/models")
    with admin.page.expect_download() as download:
        admin.press("Download")
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    admin.open("new")
    admin.page.get_by_role("radio", name="Import a model").check()
    admin.page.get_by_label("Model file", exact=True).set_input_files(file)
    admin.fill("Project name", "copy")
    admin.press("Create project")
    admin.page.wait_for_url("**/projects/copy/try")
    text = sample()[0]["text"]
    assert service.client.assign("copy", text)[0].scores == service.client.assign(news, text)[0].scores

    admin.open("projects/copy/models")
    admin.sees("An imported version is in use")
    admin.press("Import a model")
    admin.page.get_by_label("Model file", exact=True).set_input_files(file)
    admin.press("Import")
    admin.sees("Version 1 is now in use")  # the same file is the same version


def test_a_long_branch_stays_expanded_after_an_edit(admin, service):
    name = service.project(categories={f"c{n:03}": "" for n in range(120)})
    admin.open(f"projects/{name}/categories")
    admin.press("Show more")
    expect(admin.page.locator(".node")).to_have_count(120)
    admin.press("Add a category")
    admin.page.get_by_label("Name", exact=True).fill("another")
    admin.press("Add")
    expect(admin.page.locator(".node")).to_have_count(121)
