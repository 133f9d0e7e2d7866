"""The Review page with quick keys, long texts, trainings and colleagues."""

from playwright.sync_api import expect

from tests.servers import sample, until

WORDS = ("market", "doctor", "striker", "galaxy", "software", "bank", "vaccine", "coach", "planet", "phone")
HOLD_REQUESTS = """() => {
  const [send, { promise, resolve }] = [fetch, Promise.withResolvers()];
  Object.assign(window, { release: resolve, fetch: (...request) => promise.then(() => send(...request)) });
}"""


def project_to_review(service, texts, labelled=None):
    name = service.project(labelled or sample(), retrain_every=None)
    service.client.assign(name, [{"id": text, "text": text} for text in texts])
    return name


def given(service, name):
    stored = service.client.documents(name, labelled=True)
    return {one.id: one.labels for one in stored if one.id == one.text}


def shown(user):
    return user.page.locator(".reading .text").inner_text()


def colleague(visit, service, name, called):
    key = service.call("POST", "/v1/keys", {"scope": "teach", "project": name, "name": called})
    user = visit(service)
    user.sign_in(key["secret"], f"projects/{name}/review")
    return user


def test_colleagues_get_different_documents_and_see_their_disagreements(visit, service):
    name = project_to_review(service, [*WORDS, "goal", "profit"])
    ann = colleague(visit, service, name, "Ann")
    ann.sees("12 in the queue")
    bo = colleague(visit, service, name, "Bo")
    bo.sees("2 in the queue, and 10 with colleagues")
    first = shown(bo)
    assert first != shown(ann)

    def ann_labels(document, label):
        ann.open(f"projects/{name}/documents?labelled=false&search={document}")
        ann.press(document, label)
        until(lambda: document in given(service, name))

    ann_labels(first, "sport")
    bo.page.keyboard.press("2")
    bo.sees("it was labelled “sport” by Ann. You chose “health”")
    bo.audit()
    bo.press("Keep theirs")
    bo.sees("It stays labelled")
    second = shown(bo)
    ann_labels(second, "sport")
    bo.page.keyboard.press("2")
    bo.press("Use mine")
    until(lambda: given(service, name) == {first: ["sport"], second: ["health"]})

    ann.open(f"projects/{name}/review?queue=disputed")
    expect(ann.page.locator(".documents .badge").first).to_have_text("health")
    ann.sees("by Bo")
    ann.sees("was “sport” by Ann")
    ann.press(second)
    ann.audit()
    ann.press("sport")
    until(lambda: not list(service.client.documents(name, disputed=True)))
    assert next(service.client.documents(name, id=second)).labelled_by == "Ann"

    bo.open(f"projects/{name}/documents?search={first}&labelled=true")
    bo.press(first, "Remove label")
    until(lambda: first not in given(service, name))
    ann.open(f"projects/{name}/documents")
    ann.open(f"projects/{name}/review?queue=disputed")
    ann.sees("Label removed by Bo")
    ann.press(first, "Leave it without a label")
    until(lambda: not list(service.client.documents(name, disputed=True)))


def test_quick_keys_reach_the_document_on_screen_while_saving_is_slow(admin, service):
    name, keys = project_to_review(service, WORDS[:4]), admin.page.keyboard
    admin.open(f"projects/{name}/review")
    admin.sees("4 in the queue")
    first = shown(admin)
    admin.page.evaluate(HOLD_REQUESTS)
    keys.type("111uuu")
    assert shown(admin) == first
    keys.type("/SPORT\n")
    second = shown(admin)
    keys.type("/Tennis\n")
    third = shown(admin)
    keys.type("/tennis \n")
    expect(admin.page.locator(".choice bdi")).to_have_text(
        ["business", "health", "sport", "technology", "travel", "Tennis"]
    )
    admin.page.evaluate("release()")
    until(lambda: given(service, name) == {first: ["sport"], second: ["Tennis"], third: ["Tennis"]})


def test_a_confirmation_is_undone(admin, service):
    wrong, *others = sample()
    name = service.project([wrong | {"labels": ["sport"]}, *others], retrain_every=None)

    def is_doubted():
        return wrong["id"] in [item.document.id for item in service.client.review(name).to_check]

    admin.open(f"projects/{name}/review?queue=to_check")
    admin.sees("Is it really sport?")
    admin.press("sport")
    until(lambda: not is_doubted())
    admin.press("Undo")
    until(is_doubted)


def test_a_long_page_is_read_on_and_the_queue_follows_a_training(admin, service):
    name = service.project(sample(), retrain_every=None)
    text = "The market rose, and the coach saw a doctor about it. " * 40 + "That is the end."
    service.client.add(name, {"id": "long", "html": f"<article><p>{text}</p></article>"})
    until(lambda: service.client.project(name).documents.unlabelled)
    admin.open(f"projects/{name}/review")
    admin.sees("1 in the queue")
    assert len(shown(admin)) < len(text)
    admin.page.keyboard.press("r")
    expect(admin.page.locator(".reading .text")).to_have_text(text)

    service.client.add(name, [{"id": "new", "text": "striker"}, sample()[0] | {"id": "again"}])
    service.client.train(name)
    admin.sees("2 in the queue")
    assert shown(admin) == text


def test_enter_after_a_click_saves_several_labels(admin, service):
    doubled = [row | {"labels": [*row["labels"], "all"][: 1 + n % 2]} for n, row in enumerate(sample())]
    name = project_to_review(service, ["striker"], doubled)
    admin.open(f"projects/{name}/review")
    admin.press("travel")
    admin.page.keyboard.press("Enter")
    assert "travel" in until(lambda: given(service, name))["striker"]
