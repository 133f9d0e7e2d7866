"""The Settings page."""

from playwright.sync_api import expect


def test_a_refused_value_is_explained_beside_its_field(admin, service):
    name = service.project()
    admin.open(f"projects/{name}/settings")
    admin.fill("Feeds to follow", "example.org/feed.xml")
    admin.press("Save settings")
    feeds = admin.page.locator(".field", has_text="Feeds to follow")
    expect(feeds).to_contain_text("Each entry of “Feeds to follow” must be a web address that starts with")
    expect(feeds.locator("textarea")).to_be_focused()
    admin.expect_refusal(422)
    admin.audit()

    admin.fill("Feeds to follow", "")
    expect(admin.page.locator(".refusal")).to_have_count(0)
    admin.fill("Model versions", "0")
    admin.press("Save settings")
    expect(admin.page.locator(".field", has_text="Model versions").get_by_role("alert")).to_be_visible()

    printed = service.cli("settings", name, "keep_models=0", check=False).stderr
    assert printed == "classmark: `keep_models` must be a whole number from 1 to 1,000, not 0.\n"


def test_one_card_does_not_wipe_another_and_a_deleted_project_stays_deleted(visit, service):
    name, admin = service.project(), visit(service, permissions=["clipboard-read"])
    admin.sign_in(service.key, f"projects/{name}/settings")
    admin.fill("Model versions", "7")
    admin.fill("Name of the LLM's model", "typed")
    admin.press("New key")
    admin.fill("Who or what is it for?", "Reviewer")
    admin.press("Make key")
    admin.sees("it is not shown again")
    expect(admin.page.locator("dialog")).to_have_count(1)
    admin.page.mouse.click(2, 2)
    admin.press("Copy")
    admin.sees("Copied.")
    assert admin.page.evaluate("navigator.clipboard.readText()") == admin.page.inner_text(".secret")
    admin.press("Close")
    admin.page.get_by_label("Also group the articles").check()
    admin.press("Save settings")
    admin.sees("Settings saved")
    assert service.client.project(name).keep_models == 7
    expect(admin.page.get_by_label("Name of the LLM's model")).to_have_value("typed")
    expect(admin.page.get_by_role("link", name="Stories")).to_be_visible()

    service.client.delete_project(name)
    admin.press("Save settings")
    admin.sees(f"There is no project '{name}'")
    admin.expect_refusal(404)
    assert name not in [project.name for project in service.client.projects()]
