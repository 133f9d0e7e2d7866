from playwright.sync_api import expect

from tests.servers import sample
from tests.worker.sites import Site


def test_todays_stories_are_shown_by_section_then_named_and_merged(admin, service):
    name = service.project(sample(), stories=True, retrain_every=None)
    articles = [
        "The team won the final with a late goal, and the coach praised his players",
        "Shares in the company rose after its profit beat what investors expected",
        {"text": "Doctors at the hospital tried a new treatment on patients", "date": "2020-03-01"},
    ]
    results = service.client.assign(name, articles)
    assert [(result.scores[0]["label"], result.cluster["id"]) for result in results] == [
        ("sport", 1), ("business", 2), ("health", 3),
    ]  # fmt: skip
    admin.open(f"projects/{name}/stories")
    expect(admin.page.locator(".card h2")).to_have_text(["Today: business", "Today: sport", "Earlier"])
    expect(admin.page.get_by_text("New", exact=True)).to_have_count(2)
    expect(admin.page.locator(".when").last).to_contain_text(", 2020")
    admin.audit()
    admin.follow("Overview")
    assert {"sport", "business", "health"} == set(admin.page.locator(".documents .badge").all_inner_texts())
    admin.follow("Stories")

    admin.page.get_by_role("button", name="Rename").first.click()
    admin.fill("New name", "Profits")
    admin.press("Rename")
    admin.sees("Profits")
    admin.page.get_by_role("button", name="Merge").first.click()
    admin.page.get_by_label("With the story").select_option("1")
    admin.press("Merge")
    expect(admin.page.locator("tbody tr")).to_have_count(2)
    merged, _ = service.client.clusters(name).clusters
    assert (merged.id, merged.name, merged.size, merged.merged) == (1, "Profits", 2, [2])


def test_the_page_says_what_hinders_stories_and_what_it_leaves_out(admin, service):
    with Site() as site:
        name = service.project(kind="stories", feeds=[f"{site.url}/gone"], collect=False)
        admin.open(f"projects/{name}/stories")
        admin.sees("None can form until a feed works")
    admin.sees("does not keep sorted documents")

    service.client.assign(name, [f"w{n}a w{n}b w{n}c w{n}d" for n in range(510)])
    admin.sees("the 500 fastest growing of 510 running stories")
    admin.press("Show the first 150", "List more")
    admin.sees("510 stories")
    expect(admin.page.locator("tbody tr")).to_have_count(150)
