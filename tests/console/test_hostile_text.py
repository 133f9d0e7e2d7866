"""Markup in a document, a label or a file's name is shown as it was typed, and never runs."""

import pytest
from playwright.sync_api import Error, expect

from tests.servers import sample

SCRIPT = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
FILE_NAME = "<img src=x onerror=window.ran=1>.csv"


def test_planted_script_stays_text_in_every_view(admin, service):
    name = service.project(sample(), retrain_every=None)
    rows = [f"{SCRIPT},{SCRIPT} zebra {n},javascript:window.ran=1,{SCRIPT},x" for n in range(6)]

    def shows_it(text=SCRIPT):
        admin.sees(text)
        assert admin.page.locator("main img, dialog img, body script, [href^=javascript]").count() == 0

    admin.open(f"projects/{name}/add")
    admin.upload(FILE_NAME, "\n".join([f"title,text,url,label,{SCRIPT}", *rows]))
    admin.sees("Columns with the text")
    shows_it(FILE_NAME)
    admin.press("Add documents")
    admin.sees("Version 2")
    service.client.promote(name, 2)
    service.client.assign(
        name, [{"title": SCRIPT, "text": f"{SCRIPT} zebra", "url": "javascript:window.ran=1"}]
    )

    for page in ("", "review", "categories", "model?version=2", "documents"):
        admin.open(f"projects/{name}/{page}")
        shows_it()
    admin.press(SCRIPT)
    shows_it("javascript:window.ran=1")
    admin.open(f"projects/{name}/try")
    admin.sort(f"{SCRIPT} zebra")
    expect(admin.page.locator(".answer h2")).to_have_text(SCRIPT)
    shows_it()
    assert admin.page.evaluate("window.ran") is None


def test_the_page_cannot_be_given_markup_even_by_mistake(admin):
    with pytest.raises(Error, match="TrustedHTML"):
        admin.page.evaluate("document.body.innerHTML = '<b>text</b>'")
    admin.expect_error("TrustedHTML")
