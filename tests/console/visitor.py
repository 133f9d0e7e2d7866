"""A person at the console, and what their browser noticed."""

import contextlib
import re
from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parent / "node_modules" / "axe-core" / "axe.min.js"
_SERIOUS_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))"""

_MARK_AS_LEAVING = """() => {
  document.body.dataset.leaving = "";
  addEventListener("hashchange", () => delete document.body.dataset.leaving, { once: true });
}"""


class Visitor:
    def __init__(self, page, url):
        self.page, self.url, self.errors, self.requested = page, url, [], []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requested.append(request.url))

    def sign_in(self, key, address=""):
        self.page.goto(f"{self.url}/#/{address}")
        self.page.get_by_label("Key").fill(key)
        self.page.keyboard.press("Enter")
        expect(self.button("Sign out")).to_be_visible()
        self.settle()

    def open(self, address):
        with self._arriving():
            self.page.goto(f"{self.url}/#/{address}")

    def follow(self, name):
        link = self.page.get_by_role("link", name=name, exact=True).first
        expect(link).to_be_visible()
        self._await_view()
        with self._arriving():
            link.click()

    @contextlib.contextmanager
    def _arriving(self):
        """The old view stays, and looks settled, until the page has heard of the new address."""
        self.page.evaluate(_MARK_AS_LEAVING)
        yield
        self.settle()

    def _await_view(self):
        """A control of a view that is about to be drawn again can lose a press."""
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def settle(self):
        expect(self.page.locator("[data-leaving], [aria-busy=true], .skeleton, .working")).to_have_count(0)

    def button(self, name):
        """In the top dialog, if one is open."""
        return self.page.locator("body:not(:has(dialog)), dialog").last.get_by_role("button", name=name).first

    def press(self, *names):
        for name in names:
            self._await_view()
            self.button(name).click()

    def fill(self, label, text):
        self.page.get_by_label(label).fill(text)

    def upload(self, name, text):
        self.page.locator("[type=file]").set_input_files(
            {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        )

    def sort(self, text):
        self.fill("Text or web address", text)
        self.press("Sort it")

    def sees(self, text):
        """Give words that were not on the page before. Unlike a string, a pattern minds the case."""
        expect(self.page.get_by_text(re.compile(re.escape(text))).filter(visible=True).first).to_be_visible()

    def audit(self):
        """No serious finding of axe-core, and nothing wider than the window."""
        self.settle()
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())  # the page's own policy would refuse a script element
        assert self.page.evaluate(_SERIOUS_FINDINGS) == [], self.page.url
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), self.page.url

    def expect_refusal(self, status):
        """Chromium logs every refused request as an error."""
        self.expect_error(f"status of {status}")

    def expect_error(self, words):
        if not any(words in error for error in self.errors):
            self.page.wait_for_event("console", lambda message: words in message.text)
        self.errors[:] = [error for error in self.errors if words not in error]
