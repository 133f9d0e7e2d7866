from playwright.sync_api import expect

from tests.servers import sample, until


def labels_of(service, name, document):
    return next(service.client.documents(name, id=document)).labels


def reviewing(admin, service, labelled):
    """A project with three documents to label, open at its queue."""
    name = service.project(labelled, retrain_every=None)
    service.client.assign(name, [{"id": word, "text": word} for word in ("market", "doctor", "striker")])
    admin.open(f"projects/{name}/review")
    admin.sees("3 in the queue")
    return name


def shown(admin):
    return admin.page.locator(".reading .text").inner_text()


def test_one_key_labels_a_document_and_another_undoes_it(admin, service):
    name, keys = reviewing(admin, service, sample()), admin.page.keyboard
    admin.audit()
    first = shown(admin)
    keys.press("2")
    assert until(lambda: labels_of(service, name, first)) == ["health"]
    keys.press("u")
    admin.sees("3 in the queue")
    assert shown(admin) == first
    until(lambda: labels_of(service, name, first) is None)

    keys.press("s")
    second = shown(admin)
    keys.type("/sums 101\n")
    assert until(lambda: labels_of(service, name, second)) == ["sums 101"]
    keys.press("1")
    admin.sees("Nothing to label")
    assert labels_of(service, name, first) is None


def test_several_labels_are_ticked_and_then_saved(admin, service):
    doubled = [row | {"labels": [*row["labels"], "all"][: 1 + n % 2]} for n, row in enumerate(sample())]
    name = reviewing(admin, service, doubled)
    first = shown(admin)
    for digit, choice in enumerate(admin.page.locator(".choice").all(), 1):
        if (choice.get_attribute("aria-pressed") == "true") != (digit <= 2):
            admin.page.keyboard.press(str(digit))
    admin.page.keyboard.press("Enter")
    assert until(lambda: labels_of(service, name, first)) == ["all", "business"]


def test_a_wrong_label_is_found_in_the_queue_and_in_the_matrix(admin, service):
    wrong, *others = sample()
    name = service.project([wrong | {"labels": ["sport"]}, *others], retrain_every=None)
    admin.open(f"projects/{name}/review?queue=to_check")
    admin.sees("Is it really sport?")
    admin.open(f"projects/{name}/model?version=1")
    admin.press("labelled sport, taken for business", "Central bank holds")
    admin.audit()
    admin.press("business")
    admin.sees("Label saved")
    assert labels_of(service, name, wrong["id"]) == ["business"]
    admin.press("Undo")
    admin.sees("Undone")
    assert labels_of(service, name, wrong["id"]) == ["sport"]


def test_documents_are_searched_and_categories_merged(admin, service):
    name = service.project(retrain_every=None)
    service.client.add(name, sample())
    admin.open(f"projects/{name}/documents")
    admin.press("Show more")
    expect(admin.page.locator(".opener")).to_have_count(60)
    admin.fill("Search text", "SUPERMARKET PROFITS")
    admin.press("Search")
    expect(admin.page.locator(".opener")).to_have_count(1)
    admin.page.get_by_label("Category").select_option("sport")
    admin.sees("No document matches")

    admin.follow("Categories")
    admin.page.locator(".node", has_text="health").get_by_role("button", name="Rename").click()
    admin.fill("New name", "Sport")
    admin.press("Rename")
    admin.sees("Merge health into sport?")
    admin.press("Merge")
    admin.sees("4 categories")
    assert service.client.categories(name)[0].documents == 40
