"""The routes for trainings and model versions."""

from classmark.messages.trainings import Model, ModelCard, Models, Nothing, Training, Trainings
from classmark.server.services import services
from classmark.server.store.training import imports, trainings, versions
from classmark_api.routing import project_transaction, route


@route("POST", "/v1/projects/<name>/trainings", "teach", (202,))
def request_training(name: str, body: Nothing) -> Training:
    """Queue a training. This also resumes scheduled retraining, if a rollback has paused it."""
    with project_transaction(name) as (db, project):
        training = trainings.request(db, project.id, "request")
    services().wake("train")
    return training


@route("GET", "/v1/projects/<name>/trainings", "teach")
def list_trainings(name: str) -> Trainings:
    """List the last 1,000 trainings, newest first."""
    with project_transaction(name) as (db, project):
        return Trainings(trainings.listing(db, project))


@route("GET", "/v1/projects/<name>/trainings/<token:training_id>", "teach")
def get_training(name: str, training_id: str) -> Training:
    """Show a training."""
    with project_transaction(name) as (db, project):
        return trainings.find(db, project, training_id)


@route("GET", "/v1/projects/<name>/models", "teach")
def list_models(name: str) -> Models:
    """List the retained model versions, newest first."""
    with project_transaction(name) as (db, project):
        return Models(versions.listing(db, project))


@route("GET", "/v1/projects/<name>/models/<number:version>", "teach")
def get_model(name: str, version: int) -> ModelCard:
    """Show a version's card."""
    with project_transaction(name) as (db, project):
        return versions.card(db, project, version)


@route("POST", "/v1/projects/<name>/models/<number:version>/promote", "admin")
def promote_model(name: str, version: int, body: Nothing) -> Model:
    """Make a version serve, with the training settings that it was made with.

    Going back to an older one pauses scheduled retraining.
    """
    with project_transaction(name) as (db, project):
        return imports.promote(db, project.id, version)
