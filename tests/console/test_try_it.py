"""Try it: why an answer is unsure, and what a correction stores."""

from playwright.sync_api import expect

from tests.servers import sample, until
from tests.worker.sites import HTML, Site

TEXT = "The striker scored twice, and the coach praised his players after the match."


def stored(service, name, search):
    return [(one.text, one.labels) for one in service.client.documents(name, search=search)]


def correct(user, label):
    user.press("Correct it", label)
    expect(user.page.locator("dialog")).to_have_count(0)


def test_corrections_are_undone_and_store_no_text_twice(admin, service):
    name = service.project(sample(), retrain_every=None)
    admin.open(f"projects/{name}/try")
    admin.sort(TEXT)
    for label in ("health", "travel", "travel"):
        correct(admin, label)
        assert stored(service, name, TEXT) == [(TEXT, [label])]
    admin.press("Undo")
    admin.sees("Undone. It has no label.")
    assert stored(service, name, TEXT) == []

    known = sample()[0]
    admin.sort(known["text"].replace(". ", ".\n"))
    expect(admin.page.locator(".answer h2")).to_have_text("business")
    admin.press("Correct it")
    admin.sees("It is stored already, labelled “business”")
    admin.press("sport")
    admin.sees("Saved.")
    assert stored(service, name, "Central bank holds") == [(known["text"], ["sport"])]
    admin.press("Undo")
    admin.sees("It is labelled “business” by the main key, as it was before.")


def test_an_address_needs_no_scheme_and_its_text_is_kept(admin, service):
    name, asked = service.project(sample(), retrain_every=None), []
    admin.open(f"projects/{name}/try")
    with Site({"/a": (200, HTML, f"<article><p>{TEXT}</p></article>".encode())}) as site:

        def to_own_site(route):
            asked.extend(route.request.post_data_json["documents"])
            route.continue_(
                post_data=route.request.post_data_json | {"documents": [{"url": f"{site.url}/a"}]}
            )

        admin.page.route("**/jobs?*", to_own_site)
        admin.sort("www.example.org/a")
        expect(admin.page.locator(".answer h2")).to_have_text("sport")
    assert asked == [{"url": "https://www.example.org/a"}]
    correct(admin, "health")
    assert until(lambda: stored(service, name, TEXT)) == [(TEXT, ["health"])]


def test_unsure_comes_with_its_reason(admin, service):
    name = service.project(sample(), retrain_every=None, precision=0.995)
    admin.open(f"projects/{name}/try")
    admin.sort(TEXT)
    admin.sees("to meet the project's target of 99.5%")
    admin.sort("Xqzt blorf wibnik plaxo drenzu")
    admin.sees("The text is unlike those that the model learnt from")
