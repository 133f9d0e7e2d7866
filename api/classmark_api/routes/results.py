"""A project's result stream over HTTP, and its consumer groups."""

from classmark.errors import Invalid
from classmark.messages.base import Deleted
from classmark.messages.jobs import Delivery, GroupRead, Groups, StreamPage, StreamQuery
from classmark.server import webhooks
from classmark.server.ledger import stream
from classmark.server.ledger.jobs import as_results
from classmark.server.services import services
from classmark_api.backpressure import wait_slot
from classmark_api.routing import find_project, route


@route("GET", "/v1/projects/<name>/results", "submit")
def read_results(name: str, query: StreamQuery) -> StreamPage:
    """Read the result stream by cursor: pass each page's `next` as `after`."""
    project, ledger = find_project(name), services().ledger
    with wait_slot(query.wait) as seconds:
        if query.latest:
            entries = stream.latest(ledger, name, query.limit)
        else:
            entries = stream.read_after(ledger, project.id, name, query.after, query.limit, seconds)
    return StreamPage(
        as_results([result for _, result in entries]), entries[-1][0] if entries else query.after
    )


@route("POST", "/v1/projects/<name>/groups/<path:group>", "submit")
def read_as_group(name: str, group: str, body: GroupRead) -> Delivery:
    """Acknowledge results and read more, as a consumer group, which is made if it is new.

    Results that are not acknowledged within 30 seconds are delivered again.
    """
    project, ledger = find_project(name), services().ledger
    if group == webhooks.GROUP:
        raise Invalid("invalid_name", f"{group!r} is the webhook's group, which would miss what you read.")
    stream.ensure_group(ledger, project.id, name, group)
    stream.acknowledge(ledger, name, group, body.acknowledge)
    with wait_slot(body.wait) as seconds:
        entries = stream.read_group(ledger, name, group, body.limit, seconds) if body.limit else []
    return Delivery(as_results([result for _, result in entries]), [entry for entry, _ in entries])


@route("GET", "/v1/projects/<name>/groups", "submit")
def list_groups(name: str) -> Groups:
    """List the result stream's consumer groups, with how far behind each is."""
    return Groups(stream.groups(services().ledger, find_project(name).name))


@route("DELETE", "/v1/projects/<name>/groups/<path:group>", "admin")
def delete_group(name: str, group: str) -> Deleted:
    """Delete a consumer group, so that results no longer wait for it."""
    stream.delete_group(services().ledger, find_project(name).name, group)
    return Deleted(1)
