"""The routes for the review queue."""

from classmark.errors import Conflict
from classmark.messages.documents import Assignment, AssignmentRequest, Review, ReviewQuery
from classmark.server.services import services
from classmark.server.store.training import reviews
from classmark_api.backpressure import poll
from classmark_api.routing import project_transaction, route


@route("GET", "/v1/projects/<name>/review", "teach")
def get_review(name: str, query: ReviewQuery) -> Review:
    """List the documents most worth labelling, and the labels most likely wrong.

    A queue that is out of date is rebuilt, which `wait` waits for.
    """
    _request_rebuild(name, refresh=True)
    _await_rebuild(name, query.wait)
    with project_transaction(name) as (db, project):
        return reviews.read(db, project.id, query.limit)


@route("POST", "/v1/projects/<name>/review", "teach")
def assign_review(name: str, body: AssignmentRequest) -> Assignment:
    """Reserve some of the review queue for one reviewer, so that others get different documents.

    Ask again to renew them, and to get more for those that have been labelled.
    """

    def assign() -> Assignment:
        with project_transaction(name) as (db, project):
            return reviews.assign(db, project.id, body)

    outdated = _request_rebuild(name, refresh=body.refresh)
    if not outdated and ((assignment := assign()).items or not assignment.refreshing):
        return assignment
    _await_rebuild(name, body.wait)
    return assign()


def _request_rebuild(name: str, *, refresh: bool) -> bool:
    """Request a rebuild of the review queue if one is due, for a new version or new documents.

    New documents count only with `refresh`. Return whether the queue has yet to be built with the serving
    version.
    """
    with project_transaction(name) as (db, project):
        if not project.capabilities.uses_labels or project.serving is None:
            raise Conflict("no_model", "The review queue needs a trained categories project.")
        outdated = reviews.is_outdated(db, project)
        due = (outdated or refresh) and reviews.request_if_stale(db, project)
    if due:
        services().wake("train")
    return outdated


def _await_rebuild(name: str, seconds: float) -> None:
    def rebuilding() -> bool:
        with project_transaction(name) as (db, project):
            return project.id in reviews.requested_project_ids(db)

    poll(rebuilding, bool, seconds)
