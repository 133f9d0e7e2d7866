"""The routes that create, show, change and delete projects."""

import re
import time
import urllib.parse
from typing import Any

import msgspec
from sqlalchemy import Connection

from classmark.errors import Forbidden, Invalid
from classmark.messages.base import PROJECT_NAME, Deleted
from classmark.messages.operations import Activity, ActivityQuery
from classmark.messages.projects import Project, Projects, Settings, WebhookSecret
from classmark.server import drift, webhooks
from classmark.server.ledger import activity, consumers, retention
from classmark.server.services import services
from classmark.server.store import database, keys, projects
from classmark.server.store.documents import listing, removal
from classmark.server.store.llm import endpoints
from classmark.server.store.outbound import feeds, webhook_retries
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import taken_out
from classmark_api import access, bodies
from classmark_api.routing import find_project, project_snapshot, project_transaction, route

BUILT_IN_ENCODERS = ("auto", "english", "multilingual")
_MODEL_OR_FOLDER = r"[\w.-]+/[\w.-]+(@[\w.-]+)?|/.+"


@route("GET", "/v1/projects", "teach")
def list_projects() -> Projects:
    """List the projects that the key reaches."""
    with database.snapshot(services().database) as db:
        return Projects(
            [
                _describe(db, project)
                for project in projects.list_all(db)
                if access.reaches(access.caller(), project.name)
            ]
        )


@route("GET", "/v1/projects/<name>", "teach")
def get_project(name: str) -> Project:
    """Show a project: its settings, serving model, document counts and warnings."""
    with project_snapshot(name) as (db, project):
        return _describe(db, project)


@route("PUT", "/v1/projects/<name>", "admin", (200, 201), body=Settings)
def put_project(name: str) -> tuple[Project, int]:
    """Create a project or change it.

    Settings that are left out keep their value.
    """
    if not re.fullmatch(PROJECT_NAME, name):
        raise Invalid(
            "invalid_name",
            f"{name!r} is no project name: use up to 63 of a-z, 0-9, - and _, "
            "starting with a letter or digit.",
            "project",
        )
    given = bodies.parse_json(dict[str, Any])
    with services().database.begin() as db:
        _check_encoder(db, name, given.get("encoder"))
        project, created = projects.put(db, name, given)
        if created:
            retention.clear_name(services().ledger, name)
        if "webhook" in given:
            webhooks.subscribe(services().ledger, project)
    return get_project(name), 201 if created else 200


@route("PATCH", "/v1/projects/<name>", "admin", body=Settings)
def change_project(name: str) -> Project:
    """Change a project's settings. Unlike PUT, it never creates the project."""
    given = bodies.parse_json(dict[str, Any])
    with services().database.begin() as db:
        _check_encoder(db, name, given.get("encoder"))
        project = projects.change(db, name, given)
        if "webhook" in given:
            webhooks.subscribe(services().ledger, project)
    return get_project(name)


@route("DELETE", "/v1/projects/<name>", "admin")
def delete_project(name: str) -> Deleted:
    """Delete a project with its documents, models, jobs, results and keys."""
    removal.empty_project(services().database, find_project(name).id)
    with project_transaction(name) as (db, project):
        # The row goes last: until then the name is taken, and a failed deletion can be repeated.
        projects.lock(db, project.id)
        retention.purge(services().ledger, project.id, name)
        services().registry.remove(name)
        projects.remove(db, project.id)
        consumers.synchronize(services().ledger, keys.consumers(db))
    return Deleted(1)


@route("GET", "/v1/projects/<name>/activity", "teach")
def get_activity(name: str, query: ActivityQuery) -> Activity:
    """Show the backlog, the answers over time, and drift warnings. Days are calendar days."""
    with project_transaction(name) as (db, project):
        warnings = list(projects.drift_warnings(db, project.id).values())
    hours_each, wanted = 1, query.count
    if query.step == "day":  # calendar days, of which today is not over
        hour_of_day = (int(time.time()) // 3600 + query.utc_offset // 60) % 24
        hours_each, wanted = 24, min(24 * query.count, activity.KEPT_HOURS) - (23 - hour_of_day)
    hours = drift.hourly_counts(services(), project.id, wanted)
    periods = drift.periods(hours, hours_each, query.level)
    if query.top:
        periods = drift.with_top_labels(periods, query.top)
    return Activity(activity.backlog(services().ledger, project.id), periods, warnings)


@route("GET", "/v1/projects/<name>/webhook", "admin")
def get_webhook_secret(name: str) -> WebhookSecret:
    """Show the secret that the project's webhook calls are signed with."""
    with project_transaction(name) as (db, project):
        return WebhookSecret(projects.webhook_secret(db, project.id))


def _check_encoder(db: Connection, name: str, encoder: object) -> None:
    """Refuse a malformed encoder name, and a change to a custom encoder by a key for one project.

    The workers download a custom encoder or read it from their disk, so it takes a key for all projects.
    """
    if not isinstance(encoder, str) or encoder in BUILT_IN_ENCODERS:
        return
    if not re.fullmatch(_MODEL_OR_FOLDER, encoder):
        raise Invalid(
            "invalid_request",
            f"{encoder!r} is no encoder. Give {', '.join(BUILT_IN_ENCODERS)}, a model on Hugging Face "
            "as OWNER/NAME, or the absolute path of a folder on the server.",
            "encoder",
        )
    if not access.reaches(access.caller(), None) and encoder != projects.find(db, name).settings.encoder:
        raise Forbidden(
            "outside_scope",
            f"A key for one project may choose only {', '.join(BUILT_IN_ENCODERS)} as its encoder.",
            "encoder",
        )


def _describe(db: Connection, project: ProjectRecord) -> Project:
    """A project as the API shows it: settings, document counts, feed states and warnings."""
    settings = msgspec.structs.asdict(project.settings)
    settings["webhook"] = project.settings.webhook and _redact_url(project.settings.webhook)
    settings["feeds"] = list(map(_redact_url, project.settings.feeds))
    states = [msgspec.structs.replace(feed, url=_redact_url(feed.url)) for feed in feeds.states(db, project)]
    warnings = list(projects.drift_warnings(db, project.id).values())
    warnings += [
        f"The feed {feed.url} has failed {feed.failures} times in a row: {feed.error}"
        for feed in states
        if feed.failures >= feeds.FAILURES_BEFORE_WARNING
    ]
    warnings += webhook_retries.warnings(db, project)
    llm, llm_state = project.settings.llm, endpoints.describe(db, project.id)
    if llm:
        settings["llm"] = msgspec.structs.replace(llm, url=_redact_url(llm.url))
    if llm_state.error:
        warnings.append(f"The LLM has stopped labelling. {llm_state.error}")
    if project.serving and not project.checksum:
        warnings.append(
            f"Model {project.serving} is damaged, so jobs are refused until a training replaces it."
        )
    warnings += taken_out.warnings(db, project)  # the console expects this warning to come last
    return Project(
        **settings,
        name=project.name,
        capabilities=project.capabilities,
        model=project.serving,
        held=project.held,
        documents=listing.counts(db, project.id),
        feed_states=states,
        warnings=warnings,
        llm_state=llm_state if llm or llm_state.labels else None,
    )


def _redact_url(url: str) -> str:
    """A URL as the caller may see it. Only an admin sees more than the host, since the rest may be secret."""
    address = urllib.parse.urlsplit(url)
    return url if access.caller().scope == "admin" else f"{address.scheme}://{address.hostname}/..."
