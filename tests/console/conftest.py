import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.visitor import AXE, Visitor
from tests.servers import missing

PATIENCE_MILLISECONDS = 120_000  # a first training compiles, perhaps on a busy machine


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive these tests
def browser():
    # The headless shell is the same engine without the browser's own windows, which take much of the time.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium") or missing("Chromium")
    if not AXE.exists():
        missing("axe-core (npm ci --prefix tests/console)")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a browser on a service. The test fails if that logs an error or asks any other host."""
    visitors = []

    def start(service, **options):
        visitors.append(Visitor(browser.new_context(**options).new_page(), service.url))
        visitors[-1].page.set_default_timeout(PATIENCE_MILLISECONDS)
        return visitors[-1]

    yield start
    for visitor in visitors:
        visitor.page.context.close()
        assert visitor.errors == []
        assert [url for url in visitor.requested if not url.startswith(f"{visitor.url}/")] == []


@pytest.fixture
def admin(visit, service):
    visitor = visit(service)
    visitor.sign_in(service.key, "api")
    return visitor
