from playwright.sync_api import expect

from tests.servers import sample


def test_clusters_are_named_merged_and_turned_into_categories(admin, service):
    name = service.project([row["text"] for row in sample()], kind="clusters", clusters=4, retrain_every=None)
    sizes = sorted((cluster.size for cluster in service.client.clusters(name).clusters), reverse=True)
    admin.open(f"projects/{name}/clusters")
    admin.audit()
    for place, given, clusters_left in [(0, "first", 4), (1, "first", 3), (1, "second", 3)]:
        admin.page.get_by_role("button", name="Rename").nth(place).click()
        admin.fill("New name", given)
        admin.press("Rename")
        if (place, given) == (1, "first"):
            admin.sees("There is one called first already")
            admin.press("Merge")
        expect(admin.page.locator("dialog")).to_have_count(0)
        expect(admin.page.locator(".tiles .card")).to_have_count(clusters_left)

    admin.press("Turn into categories")
    admin.fill("Project name", f"{name}-fixed")
    admin.press("Create project")
    admin.sees("Version 1 is ready")
    made = {category.label: category.documents for category in service.client.categories(f"{name}-fixed")}
    assert made == {"first": sizes[0] + sizes[1], "second": sizes[2]}

    admin.open(f"projects/{name}/clusters")
    admin.press("Fewer", "Regroup")
    admin.sees("It found 2 clusters")


def test_stories_appear_as_articles_arrive(admin, service):
    name = service.project(kind="stories")
    admin.open(f"projects/{name}/stories")
    admin.sees("No running stories")
    flood = [f"River Tamar floods Plymouth homes, {more}" for more in ("dozens rescued", "roads closed")]
    service.client.assign(name, ["Chess champion keeps her title", *flood])
    expect(admin.page.locator("tbody tr")).to_contain_text(["+2", "+1"])
    admin.audit()
    admin.page.locator("tbody a").first.click()
    expect(admin.page.locator(".opener")).to_have_count(2)
    expect(admin.page.locator("h1")).to_contain_text("River Tamar floods")
    admin.sees("A story of 2 articles")

    admin.open(f"projects/{name}/try")
    for text, answer in (("Comet passes Mars", "It fits no running story."), (flood[1], "How closely")):
        admin.page.get_by_label("Text or web address").fill(text)
        admin.page.get_by_role("button", name="Sort it").click()
        admin.sees(answer)
