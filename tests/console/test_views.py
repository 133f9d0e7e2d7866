import pytest
from playwright.sync_api import expect

from tests.servers import sample

PAGES = ("", "try", "review", "categories", "documents", "add", "models", "analyses")


@pytest.fixture(scope="module")
def busy(service):
    name = service.project(sample()[::2], retrain_every=None)
    service.client.assign(name, [row["text"] for row in sample()[1::10]] + [{}])
    return name


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_view_is_accessible(visit, service, busy, scheme, width):
    user = visit(service, color_scheme=scheme, viewport={"width": width, "height": 800})
    user.sign_in(service.key, "api")
    user.page.get_by_text("Submit documents;").click()
    user.sees("Idempotency-Key")
    user.audit()
    for address in (
        "",
        "new",
        *(f"projects/{busy}/{page}" for page in (*PAGES, "model?version=1", "settings")),
    ):
        user.open(address)
        user.audit()


def test_an_empty_project_says_what_to_do_on_every_page(admin, service):
    name = service.project()
    for page in PAGES:
        admin.open(f"projects/{name}/{page}")
        expect(admin.page.locator("main .button", has_text="Add documents").first).to_be_visible()


def test_an_outage_is_explained_and_can_be_retried(admin, busy):
    admin.page.context.set_offline(True)
    admin.open(f"projects/{busy}/")
    admin.sees("The service does not answer")
    admin.page.context.set_offline(False)
    admin.press("Try again")
    admin.sees("Latest results")
    admin.expect_error("ERR_INTERNET_DISCONNECTED")


def test_the_overview_follows_new_results(admin, service, busy):
    admin.open(f"projects/{busy}/")
    service.client.assign(busy, [{"title": "Fresh off the wire"}])
    admin.sees("Fresh off the wire")


def test_the_curve_sets_the_precision(admin, service):
    name = service.project(sample(), retrain_every=None)
    admin.open(f"projects/{name}/model?version=1")
    admin.fill("Answers that must be right", "99.5")
    admin.sees("no document would get one")
    admin.fill("Answers that must be right", "80")
    admin.press("Set this target")
    admin.sees("The target is 80.0%")
    assert service.client.project(name).precision == 0.8


def test_settings_save_only_what_was_changed_and_a_project_is_deleted_by_name(admin, service):
    name = service.project(retrain_every=90)
    admin.open(f"projects/{name}/settings")
    service.client.put_project(name, keep_models=3)
    admin.fill("Category descriptions", "sport: games: all of them\nmoney")
    admin.page.get_by_role("combobox", name="Method").select_option('"svm"')
    for feature in ("words", "stems"):
        admin.page.get_by_role("checkbox", name=feature, exact=True).check()
    admin.fill("Your own stop words", "said\nMr")
    admin.press("Save settings")
    admin.sees("Settings saved")
    saved = service.client.project(name)
    assert (saved.retrain_every, saved.keep_models) == (90, 3)
    assert (saved.method, saved.features, saved.stop_words) == ("svm", ["words", "stems"], ["said", "Mr"])
    assert saved.categories == {"sport": "games: all of them", "money": ""}

    admin.press("New key")
    admin.fill("Who or what", "editors")
    admin.press("Make key")
    bearer = {"Authorization": f"Bearer {admin.page.locator('.secret').inner_text()}"}
    assert service.http.get("/v1/key", headers=bearer).json()["project"] == name
    admin.press("Close")

    admin.press("Delete")
    admin.fill("Type its name", name)
    admin.press("Delete project")
    expect(admin.page.locator(".crumb")).to_have_count(0)
    assert name not in [project.name for project in service.client.projects()]
