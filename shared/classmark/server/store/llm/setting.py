"""Saves a project's settings with the LLM's key taken out of them."""

from typing import Any

import msgspec
from sqlalchemy import Connection

from classmark.errors import Invalid
from classmark.messages.llm import LlmSettings
from classmark.server.store import projects
from classmark.server.store.llm import endpoints
from classmark.server.store.projects import ProjectRecord


def put_project(db: Connection, name: str, given: dict[str, Any]) -> tuple[ProjectRecord, bool]:
    """Do as `projects.put`, for settings that may include `llm`. Its key is stored with the endpoint."""
    project, created = projects.put(db, name, {field: given[field] for field in given if field != "llm"})
    if "llm" not in given:
        return project, created
    try:
        llm = msgspec.convert(given["llm"], LlmSettings | None)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_setting", f"In `llm`: {error}.") from None
    without_key = endpoints.apply_setting(db, project.id, project.settings.llm, llm)
    return projects.put(db, name, {"llm": msgspec.to_builtins(without_key)})[0], created
