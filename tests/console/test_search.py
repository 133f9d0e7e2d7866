from playwright.sync_api import expect

from tests.servers import sample


def test_answered_documents_are_filtered(admin, service):
    name = service.project(sample(), retrain_every=None)
    texts = [row["text"] for row in sample() if row["labels"] == ["sport"]][:3]
    service.client.assign(
        name,
        [
            {"text": f"{t} Zebra", "date": f"2020-03-0{n + 1}", "metadata": {"n": n}}
            for n, t in enumerate(texts)
        ],
    )
    admin.open(f"projects/{name}/documents")
    for label, typed, left in [("Answer", "sport", 3), ("From", "2020-03-02", 2), ("Metadata", "n=2", 1)]:
        admin.fill(label, typed)
        if label != "From":  # a date applies as soon as it is chosen
            admin.press("Search")
        expect(admin.page.locator(".opener")).to_have_count(left)
    admin.fill("Search text", "  zebra ")
    admin.press("Search")
    admin.sees("Answer: sport")
    admin.audit()
    admin.page.get_by_label("Status").select_option("unsure")
    admin.sees("No document matches")


def test_themes_come_first_and_merged_clusters_are_one_in_the_mix(admin, service):
    texts = [row["text"] for row in sample()]
    name = service.project(texts, kind="clusters", clusters=8, retrain_every=None)
    themes = service.client.clusters(name).themes
    admin.open(f"projects/{name}/clusters")
    expect(admin.page.locator(".tiles .card h2")).to_have_text([theme.name for theme in themes])
    admin.audit()
    admin.page.get_by_role("link", name="Open").first.click()
    admin.sees("Theme: ")
    expect(admin.page.locator(".tiles .card")).to_have_count(len(themes[0].clusters))

    for cluster in (1, 2):
        service.client.name_cluster(name, cluster, "Tech")
    service.client.assign(name, texts)
    admin.open(f"projects/{name}/")
    expect(admin.page.locator(".legend").get_by_text("Tech", exact=True)).to_have_count(1)
