"""What the overview shows of answers: every label in the mix, and nothing of a deleted document."""

from playwright.sync_api import expect

from tests.servers import sample


def test_the_mix_counts_every_label_and_a_deleted_document_is_not_named(admin, service):
    tagged = [row | {"labels": [*row["labels"], "fun"][: 1 + ("sport" in row["labels"])]} for row in sample()]
    name = service.project(tagged, retrain_every=None)
    analysis = service.client.analyze(name, "terms")
    text = next(row["text"] for row in tagged if "fun" in row["labels"])
    [result] = service.client.assign(name, [{"id": "a", "title": "A private matter", "text": text}])
    assert sorted(result.labels) == ["fun", "sport"]
    admin.open(f"projects/{name}/")
    expect(admin.page.locator(".legend li").filter(has_text="50%")).to_have_count(2)

    admin.press("A private matter", "Delete", "Delete")
    admin.sees("A document that is not kept")
    assert "private" not in admin.page.locator("main").inner_text()
    assert service.call("GET", f"/v1/projects/{name}/analyses/{analysis.id}")["status"] == "done"
