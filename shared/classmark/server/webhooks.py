"""The consumer group through which a webhook reads results, so that they wait for it as for any consumer."""

import contextlib

from classmark.errors import NotFound
from classmark.server.ledger import stream
from classmark.server.ledger.connection import LedgerConnection
from classmark.server.store.projects import ProjectRecord

GROUP = "classmark-webhook"


def subscribe(ledger: LedgerConnection, project: ProjectRecord) -> None:
    """Make or delete the group, to match the project's `webhook`. A new one gets the results from now on."""
    if project.settings.webhook:
        stream.ensure_group(ledger, project.id, project.name, GROUP, start="$")
    else:
        with contextlib.suppress(NotFound):
            stream.delete_group(ledger, project.name, GROUP)
