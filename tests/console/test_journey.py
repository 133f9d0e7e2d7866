"""From an empty service to a rollback, as someone who has read no documentation."""

import importlib.resources

from playwright.sync_api import expect

from tests.servers import Service

SAMPLE = importlib.resources.files("classmark_cli") / "sample" / "labelled.csv"
TEXT = "The striker scored twice, and the coach praised his players after the match."


def test_upload_train_try_correct_retrain_and_roll_back(visit, tmp_path):
    with Service(tmp_path) as service:
        user = visit(service)
        user.page.goto(service.cli("console").stdout.strip())
        user.sees("Welcome to classmark")
        user.upload("My News.csv", SAMPLE.read_text(encoding="utf-8"))
        expect(user.page.get_by_label("Column with the category")).to_have_value("category")
        user.audit()
        user.press("Create project")
        user.sees("Version 1 is ready")
        user.audit()

        user.follow("Try it")
        user.sort(TEXT)
        expect(user.page.locator(".answer h2")).to_have_text("sport")
        assert "striker" in user.page.locator("mark").all_inner_texts()
        assert service.client.project("my-news").documents.unlabelled == 0
        user.audit()

        user.press("Correct it")
        user.audit()
        user.press("health")
        user.sees("The next training will learn from it")
        assert [found.labels for found in service.client.documents("my-news", search=TEXT)] == [["health"]]

        user.follow("Models")
        user.press("Train now")
        user.sees("Version 2 is ready")
        user.follow("Models")
        user.press("Roll back", "Roll back")
        user.sees("Automatic training is paused")
        user.audit()
        assert service.client.project("my-news").model == 1
        user.page.close()
