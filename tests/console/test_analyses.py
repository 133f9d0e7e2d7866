from playwright.sync_api import expect

from tests.servers import sample

SCRIPT = "</title></svg><img src=x onerror=window.ran=1><script>window.ran=1</script>"
PLANTED = "main img, body script"


def run(user, project, kind):
    user.open(f"projects/{project}/analyses")
    user.page.get_by_role("radio", name=kind).check()
    user.press("Run the analysis")


def test_an_analysis_is_run_read_and_downloaded_and_planted_script_stays_text(visit, service, tmp_path):
    name = service.project(retrain_every=None)
    planted = [
        {"id": f"{SCRIPT}{n}", "title": SCRIPT, "text": f"zebra {n}", "labels": [SCRIPT]} for n in "abc"
    ]
    service.client.add(name, sample()[::3] + planted)
    user = visit(service, color_scheme="dark", viewport={"width": 360, "height": 800})
    user.sign_in(service.key, "api")

    run(user, name, "Telling terms")
    expect(user.page.locator(".panels > div", has_text=SCRIPT)).to_contain_text("zebra")
    user.audit()
    assert user.page.locator(PLANTED).count() == 0

    user.follow("Analyses")
    user.page.get_by_role("radio", name="Word use").check()
    user.fill("Two groups to contrast", "sport")
    user.press("Run the analysis")
    user.sees("“Two groups to contrast” needs at least 2 entries, not 1.")
    user.expect_refusal(422)
    user.page.get_by_role("radio", name="Which groups or documents").check()
    user.press("Run the analysis")
    joins = user.page.locator(".branch").bounding_box()
    assert 100 < joins["x"] < joins["x"] + joins["width"] < 360

    run(user, name, "Map")
    expect(user.page.locator(".key li", has_text=SCRIPT)).to_be_visible()
    user.audit()
    dots = user.page.locator(".drawing .mark").count()
    assert dots >= len(sample()[::3])
    assert (user.page.locator(PLANTED).count(), user.page.evaluate("window.ran")) == (0, None)

    with user.page.expect_download() as download:
        user.press("Download the page")
    download.value.save_as(tmp_path / "map.html")
    page = user.page.context.new_page()
    page.goto((tmp_path / "map.html").as_uri())
    expect(page.locator(".key li", has_text=SCRIPT)).to_be_visible()
    assert (page.locator(".drawing .mark").count(), page.locator(PLANTED).count()) == (dots, 0)
    page.close()

    user.press("Delete", "Delete")
    expect(user.page.locator("tbody a")).to_have_text(["Tree", "Telling terms"])


def test_a_failure_is_explained_and_the_best_method_is_served(admin, service):
    name = service.project(retrain_every=None)
    service.client.add(name, [row["text"] for row in sample()[:5]])
    run(admin, name, "Compare methods")
    admin.sees("labelled documents of two categories")

    service.client.add(name, sample())
    compared = service.client.analyze(name, "compare", methods=["naive-bayes"], folds=2)
    admin.open(f"projects/{name}/analysis?id={compared.id}")
    admin.press("Serve the best", "Train")
    admin.sees("Version 1 is ready")
    assert service.client.project(name).method == "naive-bayes"
