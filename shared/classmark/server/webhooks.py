"""The consumer group through which a webhook reads results, so that they are kept until it has taken them."""

import contextlib
from collections.abc import Sequence

from classmark.errors import NotFound
from classmark.server.ledger import stream
from classmark.server.ledger.connection import LedgerConnection
from classmark.server.store.projects import ProjectRecord

GROUP = "classmark-webhook"


def subscribe(ledger: LedgerConnection, project: ProjectRecord) -> None:
    """Create the group if the project has a `webhook`, else delete it. A new one gets only later results."""
    if project.settings.webhook:
        stream.ensure_group(ledger, project.id, project.name, GROUP, start="$")
    else:
        with contextlib.suppress(NotFound):
            stream.delete_group(ledger, project.name, GROUP)


def progress(ledger: LedgerConnection, names: Sequence[str]) -> list[str]:
    """Tell, in one call, whether the group of each of these projects is `missing`, `behind` or `done`."""
    return [each.decode() for each in ledger.run("group_progress", {"names": names, "group": GROUP})]
