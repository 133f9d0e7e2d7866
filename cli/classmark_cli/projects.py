"""Looks up the project that a command names, and creates `general` on its first use."""

from classmark.client.client import Client
from classmark.errors import Forbidden, Invalid, NotFound
from classmark.messages.projects import Project
from classmark_cli.inputs.descriptions import BUILT_IN_CATEGORIES, read_descriptions
from classmark_cli.output.progress import progress


def find(client: Client, name: str) -> Project | None:
    """Return the project, or None if there is none of that name."""
    try:
        return client.project(name)
    except NotFound:
        return None


def require(client: Client, name: str) -> Project | None:
    """Return the project, or None if the key may submit to it but not read its settings.

    Raise NotFound if it does not exist, unless it is `general`, which is then created.
    """
    try:
        project = find(client, name)
    except Forbidden:  # a key that may only submit
        return None
    if project is None and name == BUILT_IN_CATEGORIES:
        _make_ready_set(client)
        return client.project(name)
    if project is None:
        raise NotFound(
            "unknown_project",
            f"There is no project {name!r}. Make it with `classmark train {name} FILE`, "
            f"or use `{BUILT_IN_CATEGORIES}`, which has ready news and web categories.",
        )
    return project


def _make_ready_set(client: Client) -> None:
    """Create and train the project `general` from the bundled categories."""
    # No schedule: learning from whatever happens to be assigned would shift the answers unasked.
    client.put_project(
        BUILT_IN_CATEGORIES,
        profile="accurate",
        encoder="multilingual",
        categories=read_descriptions(BUILT_IN_CATEGORIES),
        retrain_every=None,
    )
    try:
        with progress("Preparing the ready categories"):
            training = client.train(BUILT_IN_CATEGORIES)
        if training.status == "failed":
            raise Invalid("training_failed", f"The ready categories cannot be prepared. {training.reason}")
    except BaseException:
        client.delete_project(BUILT_IN_CATEGORIES)  # so that the next use tries again
        raise
