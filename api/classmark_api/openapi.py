"""The OpenAPI document, generated from the table of routes and the message types."""

import functools
import http
import importlib.metadata
import inspect
import re
from typing import Any

import msgspec
from flask import Response

from classmark.messages.base import PROJECT_NAME, Problem
from classmark.messages.documents import Document
from classmark_api.bodies import JSON_LINES, MULTIPART
from classmark_api.routing import ROUTES, Route

_PLACEHOLDER = re.compile(r"<(?:(\w+):)?(\w+)>")
_REFERENCE = "#/components/schemas/{name}"
_PATH_SCHEMAS = {
    "number": {"type": "integer", "minimum": 0, "maximum": 999_999_999},
    "token": {"type": "string", "pattern": "^[0-9a-z-]{1,64}$"},
    "path": {"type": "string", "minLength": 1},
    "": {"type": "string", "pattern": f"^{PROJECT_NAME}$"},
}
_FILE = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary"}},
}


@functools.cache
def document() -> dict[str, Any]:
    """Return the OpenAPI document. A route whose view has no docstring is internal, and is left out."""
    documented = [entry for entry in ROUTES if entry.view.__doc__]
    types = [
        Problem,
        Document,
        *(message_type for entry in documented for message_type in (entry.answer, entry.body)),
    ]
    types = [message_type for message_type in dict.fromkeys(types) if message_type not in (None, Response)]
    schemas, components = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    paths: dict[str, dict[str, Any]] = {}
    for entry in documented:
        operations = paths.setdefault(_PLACEHOLDER.sub(r"{\2}", entry.rule), {})
        operations[entry.method.lower()] = _operation(entry, dict(zip(types, schemas, strict=True)))
    return {
        "openapi": "3.1.0",
        "info": {"title": "classmark", "version": importlib.metadata.version("classmark")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(entry: Route, schemas: dict[Any, Any]) -> dict[str, Any]:
    """Describe one route. The first paragraph of its view's docstring is the summary."""
    summary, _, description = (inspect.getdoc(entry.view) or "").partition("\n\n")
    answer = (
        {"application/octet-stream" if entry.rule.endswith("/file") else "text/plain": {}}
        if entry.answer is Response
        else {"application/json": {"schema": schemas[entry.answer]}}
    )
    responses = {
        str(status): {"description": http.HTTPStatus(status).phrase, "content": answer}
        for status in entry.statuses
    }
    problem = {
        "description": "A problem; `code` is stable.",
        "content": {"application/problem+json": {"schema": schemas[Problem]}},
    }
    operation = {
        "operationId": entry.view.__name__,
        "tags": [entry.view.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": description,
        "security": [{"key": [entry.scope]}] if entry.scope else [],
        "parameters": _parameters(entry),
        "responses": {"4XX": problem, "503": problem} | responses,
    }
    content = {"application/json": {"schema": schemas[entry.body]}} if entry.body else {}
    if entry.files:
        content |= {MULTIPART: {"schema": _FILE}} | (
            {JSON_LINES: {"schema": {"type": "string"}}} if entry.body else {}
        )
    return operation | ({"requestBody": {"required": True, "content": content}} if content else {})


def _parameters(entry: Route) -> list[dict[str, Any]]:
    parameters: list[dict[str, Any]] = [
        {"name": name, "in": "path", "required": True, "schema": _PATH_SCHEMAS[converter]}
        for converter, name in _PLACEHOLDER.findall(entry.rule)
    ]
    if entry.query:
        fields = msgspec.json.schema(entry.query)["$defs"][entry.query.__name__]["properties"]
        for name, schema in fields.items():
            if schema.get("type") == "object":  # see `parse_query`
                values = schema["additionalProperties"] | {"description": schema["description"]}
                parameters.append({"name": f"{name}.KEY", "in": "query", "schema": values})
            else:
                parameters.append({"name": name, "in": "query", "schema": schema})
    if entry.method == "POST" and entry.rule.endswith("/jobs"):
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}})
    return parameters
