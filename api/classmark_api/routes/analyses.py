"""The routes that queue, show and delete analyses of a project's documents."""

from classmark.messages import validation
from classmark.messages.analyses import Analyses, Analysis, Options
from classmark.messages.base import Deleted, WaitQuery
from classmark.messages.trainings import UNFINISHED
from classmark.server.services import services
from classmark.server.store.training import analyses
from classmark_api import bodies
from classmark_api.backpressure import poll
from classmark_api.routing import project_transaction, route


@route("POST", "/v1/projects/<name>/analyses", "teach", (202, 200), body=Options)
def request_analysis(name: str, query: WaitQuery) -> tuple[Analysis, int]:
    """Queue an analysis. With `wait`, one that ends in time comes back with its result."""
    with bodies.slot_if_large():  # exchange files can be large
        options: Options = validation.decode_json(bodies.read() or b"{}", Options)  # type: ignore[arg-type]
        with project_transaction(name) as (db, project):
            queued = analyses.request(db, project.id, options)
    services().wake("train")
    analysis = get_analysis(name, queued.id, query) if query.wait else queued
    return analysis, 202 if analysis.status in UNFINISHED else 200


@route("GET", "/v1/projects/<name>/analyses", "teach")
def list_analyses(name: str) -> Analyses:
    """List the analyses, newest first, without their results."""
    with project_transaction(name) as (db, project):
        return Analyses(analyses.listing(db, project))


@route("GET", "/v1/projects/<name>/analyses/<token:analysis_id>", "teach")
def get_analysis(name: str, analysis_id: str, query: WaitQuery) -> Analysis:
    """Show an analysis; with `wait`, as soon as it has ended."""

    def find() -> Analysis:
        with project_transaction(name) as (db, project):
            return analyses.find(db, project, analysis_id)

    return poll(find, lambda analysis: analysis.status in UNFINISHED, query.wait)


@route("DELETE", "/v1/projects/<name>/analyses/<token:analysis_id>", "teach")
def delete_analysis(name: str, analysis_id: str) -> Deleted:
    """Delete an analysis, which stops it if it is running."""
    with project_transaction(name) as (db, project):
        analyses.remove(db, project, analysis_id)
    return Deleted(1)
