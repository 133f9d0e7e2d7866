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
