"""Extracts the pages that were added as documents."""

from classmark.server.services import Services
from classmark.server.store.documents import pending
from classmark_engine.extraction import EXTRACTOR_VERSION, NoContent
from classmark_engine.page import Page
from classmark_worker import pages
from classmark_worker.heartbeat import beating
from classmark_worker.jobs import deadline

AT_ONCE = 64
LEASE_SECONDS = 15


def extract_pending_pages(services: Services) -> bool:
    """False if there was nothing to read."""
    with services.database.begin() as db:
        held = pending.claim(db, "unread", AT_ONCE, LEASE_SECONDS) if pending.waiting(db, "unread") else []
    if not held:
        return False

    def renew() -> None:
        deadline.enforce()
        with services.database.begin() as db:
            pending.renew(db, held, LEASE_SECONDS)

    with beating(renew, 1):
        pages.prepare()
        outcomes = {content: _read(services, content) for content in held}
    with services.database.begin() as db:
        for content, page in sorted(outcomes.items(), key=lambda outcome: outcome[0].project_id):
            if isinstance(page, Page):
                pending.finish(
                    db,
                    content,
                    EXTRACTOR_VERSION,
                    text=page.text,
                    fields=pages.other_fields(page, content.title),
                )
            else:
                pending.fail(db, content, page)
    return True


def _read(services: Services, content: pending.Pending) -> Page | str:
    def give_up() -> None:
        with services.database.begin() as db:
            pending.fail(db, content, deadline.OVERDUE.message)

    try:
        with deadline.limited(give_up):
            return pages.read(content.html, content.title, content.url)
    except NoContent as error:
        return str(error)
