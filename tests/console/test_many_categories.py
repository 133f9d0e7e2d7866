"""Pages that must not list a whole scheme, and the figures of a model that ranks labels."""

import pytest
from playwright.sync_api import expect

from tests.servers import sample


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


def test_a_model_of_several_labels_shows_its_figures_at_five(admin, service):
    doubled = [row | {"labels": [*row["labels"], "all"][: 1 + n % 2]} for n, row in enumerate(sample())]
    name = service.project(doubled, retrain_every=None)
    metrics = service.call("GET", f"/v1/projects/{name}/models/1")["metrics"]
    admin.open(f"projects/{name}/model?version=1")
    for title in ("Precision", "Recall", "F1", "nDCG"):
        shown = admin.page.locator(".figures > div", has_text=f"{title} at 5").locator(".value").inner_text()
        assert float(shown.rstrip("%")) == pytest.approx(100 * metrics[f"{title.lower()}_at_5"], abs=0.06)
