"""The consumer group through which a webhook reads results, so that they wait for it as for any consumer."""

import contextlib
from collections.abc import Sequence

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


def progress(ledger: LedgerConnection, names: Sequence[str]) -> list[str]:
    """Tell, in one call, whether the group of each of these projects is `missing`, `behind` or `done`."""
    return [each.decode() for each in ledger.run("group_progress", {"names": names, "group": GROUP})]
