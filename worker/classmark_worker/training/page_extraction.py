"""Extracts the text of HTML pages that were added as documents, so that trainings can read them."""

from classmark.server.services import Services
from classmark.server.store.documents import pending
from classmark_engine.extraction import EXTRACTOR_VERSION, NoContent
from classmark_engine.page import Page
from classmark_worker import pages
from classmark_worker.heartbeat import heartbeat_thread
from classmark_worker.jobs import deadline

PAGES_PER_CLAIM = 64
LEASE_SECONDS = 15


def extract_pending_pages(services: Services) -> bool:
    """Claim some pages, and store each one's text or why it has none. Return False if none was waiting."""
    with services.database.begin() as db:
        claimed = (
            pending.claim(db, "unread", PAGES_PER_CLAIM, LEASE_SECONDS)
            if pending.any_claimable(db, "unread")
            else []
        )
    if not claimed:
        return False

    def renew() -> None:
        deadline.enforce()
        with services.database.begin() as db:
            pending.renew(db, claimed, LEASE_SECONDS)

    with heartbeat_thread(renew, 1):
        pages.compile_extractor()
        outcomes = {content: _extract(services, content) for content in claimed}
    with services.database.begin() as db:
        for content, page in sorted(outcomes.items(), key=lambda outcome: outcome[0].project_id):
            if isinstance(page, Page):
                pending.store_extracted(
                    db,
                    content,
                    EXTRACTOR_VERSION,
                    text=page.text,
                    fields=pages.other_fields(page, content.title),
                )
            else:
                pending.fail(db, content, page)
    return True


def _extract(services: Services, content: pending.PendingContent) -> Page | str:
    """The extracted page, or the reason why it has no content."""

    def give_up() -> None:
        with services.database.begin() as db:
            pending.fail(db, content, deadline.OVERDUE.message)

    try:
        with deadline.limited(give_up):
            return pages.extract_page(content.html, content.title, content.url)
    except NoContent as error:
        return str(error)
