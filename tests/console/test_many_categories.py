"""Pages that must not list a whole scheme, and the figures of a model that ranks labels."""

from playwright.sync_api import expect


def test_documents_are_filtered_by_a_category_that_is_too_rare_to_list(admin, service):
    name = service.project(retrain_every=None)
    service.client.add(name, [{"text": f"Paper {n}", "labels": [f"Topic {n}"]} for n in range(300)])
    admin.open(f"projects/{name}/categories")
    admin.sees("300 categories")
    admin.open(f"projects/{name}/documents")
    assert admin.page.locator("option").count() < 10
    admin.fill("Category", "topic 299")
    expect(admin.page.locator("datalist option")).to_have_attribute("value", "Topic 299")
    admin.press("Search")
    expect(admin.page.locator(".opener")).to_have_text(["Paper 299"])
    admin.audit()
