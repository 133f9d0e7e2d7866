"""Choosing a version in the console."""

from playwright.sync_api import expect

from tests.worker.training.test_pipeline import TELLING_WORDS
from tests.worker.training.test_retraining import made_up


def problems(service, name):
    return [one for one in service.call("GET", "/v1/status")["problems"] if one.startswith(f"{name}:")]


def test_a_rejected_version_is_promoted_from_its_training(admin, service):
    name = service.project(made_up(0, 120), retrain_every=None)
    service.client.put_project(name, stop_words=TELLING_WORDS)
    admin.open(f"projects/{name}/training?id={service.client.train(name).id}")
    admin.sees("accuracy fell from")
    assert len(problems(service, name)) == 1
    admin.press("Promote")
    expect(admin.page.locator("dialog")).to_contain_text("was rejected, and has never been used")
    expect(admin.page.locator("dialog")).to_contain_text("accuracy fell from")
    admin.press("Promote")
    admin.sees("Version 2 was promoted by hand")
    assert service.client.project(name).model == 2
    assert problems(service, name) == []


def test_a_rejection_leaves_the_project_list_with_its_cause(admin, service):
    name = service.project(made_up(0, 120), retrain_every=None)
    service.client.put_project(name, stop_words=TELLING_WORDS)
    assert service.client.train(name).status == "rejected"
    assert len(problems(service, name)) == 1
    service.client.put_project(name, stop_words=[])
    assert problems(service, name) == []

    later = made_up(120, 240)
    service.client.add(
        name, [row | {"labels": other["labels"]} for row, other in zip(later[1:], later, strict=False)]
    )
    assert service.client.train(name).status == "rejected"
    admin.open("")
    admin.sees(f"{name}: Its last training was rejected")
    admin.open(f"projects/{name}/add")
    admin.press("Take out", "Take out")
    admin.sees("Taken out")
    admin.open("")
    expect(admin.page.locator(".notice", has_text=name)).to_have_count(0)


def test_a_batch_that_was_learnt_from_is_not_forgotten_when_taken_out(admin, service):
    name = service.project(made_up(0, 120), retrain_every=None, method="naive-bayes")
    recipes = [{"text": f"Simmer onions with garlic and basil {n}", "labels": ["food"]} for n in range(20)]
    service.client.add(name, recipes)
    assert service.client.train(name).status == "promoted"
    [unread] = service.client.add(name, [{"text": "Boil the pasta", "labels": ["food"]}])
    service.call("DELETE", f"/v1/projects/{name}/documents", params={"batch": unread.batch})
    assert service.client.project(name).warnings == []

    admin.open(f"projects/{name}/add")
    admin.press("Take out", "Take out")
    admin.sees("Roll back to version 1")
    [warning] = service.client.project(name).warnings
    assert "learnt from 20 documents" in warning

    admin.open(f"projects/{name}/model?version=1")
    admin.sees("Method: naive-bayes")
    admin.sees("A target applies to the version in use")
    expect(admin.button("Set this target")).to_have_count(0)

    admin.follow("Overview")
    admin.sees("learnt from 20 documents that you have taken out")
    expect(admin.page.locator(".notice")).to_have_count(1)
    admin.audit()
    admin.press("Roll back to version 1", "Roll back")
    admin.sees("Version 1 is now in use")
    assert service.client.project(name).warnings == []


def test_a_training_with_nothing_new_leads_to_the_version_in_use(admin, service):
    name = service.project(made_up(0, 120), retrain_every=None)
    admin.open(f"projects/{name}/models")
    admin.press("Train now")
    admin.sees("nothing new to learn")
    expect(admin.page.locator("main").get_by_role("link", name="Try it")).to_be_visible()
