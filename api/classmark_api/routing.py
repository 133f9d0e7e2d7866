"""Registers routes, and opens the project that a route is about.

A view's type hints say what it takes and answers. They drive both the parsing and the OpenAPI document.
"""

import contextlib
import functools
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from flask import Request, Response, request
from sqlalchemy import Connection

from classmark.errors import Invalid
from classmark.messages import explanations
from classmark.messages.operations import Scope
from classmark.server.services import services
from classmark.server.store import database, projects
from classmark.server.store.projects import ProjectRecord
from classmark_api import access, bodies

F = TypeVar("F", bound=Callable[..., Any])
JSON = "application/json"


class NoQuery(msgspec.Struct, forbid_unknown_fields=True):
    """The query of a route that takes no parameters."""


@dataclass(frozen=True)
class Route:
    """One endpoint: its path, the scope that it needs, its view and the types of its messages."""

    method: str
    rule: str
    scope: Scope | None
    view: Callable[..., Any]
    statuses: tuple[int, ...]
    answer: Any
    query: Any
    body: Any  # the JSON body that is documented; parsed here if the view takes `body`
    files: bool  # whether the body may be a file
    takes_body: bool

    @property
    def serves_files(self) -> bool:
        """Whether the route serves the console's files, and so ignores any query that a browser adds."""
        return self.rule in ("/", "/console/<path:file>")

    def respond(self, **arguments: Any) -> Response:
        """Check the key, parse the query and the body, call the view, and encode its answer as JSON."""
        if self.scope:
            access.require(access.caller(), self.scope, arguments.get("name"))
        if self.query:
            arguments["query"] = parse_query(self.query, request.environ["QUERY_STRING"])
        elif request.query_string and not self.serves_files:
            parse_query(NoQuery, request.environ["QUERY_STRING"])
        if self.takes_body:
            arguments["body"] = bodies.parse_json(self.body)
        answer = self.view(**arguments)
        if isinstance(answer, Response):
            return answer
        message, status = answer if isinstance(answer, tuple) else (answer, self.statuses[0])
        return Response(msgspec.json.encode(message), status, content_type=JSON)


ROUTES: list[Route] = []


def route(
    method: str,
    rule: str,
    scope: Scope | None,
    statuses: tuple[int, ...] = (200,),
    *,
    body: Any = None,
    files: bool = False,
) -> Callable[[F], F]:
    """Return a decorator that registers a view.

    The view returns a message, or a message and one of `statuses`. `body` documents a body that the view
    parses itself, and `files` says that the body may be an upload.
    """

    def register(view: F) -> F:
        hints = typing.get_type_hints(view)
        answer = (typing.get_args(hints["return"]) or [hints["return"]])[0]
        ROUTES.append(
            Route(
                method=method,
                rule=rule,
                scope=scope,
                view=view,
                statuses=statuses,
                answer=answer,
                query=hints.get("query"),
                body=hints.get("body", body),
                files=files,
                takes_body="body" in hints,
            )
        )
        return view

    return register


@contextlib.contextmanager
def project_transaction(name: str) -> Iterator[tuple[Connection, ProjectRecord]]:
    """Yield a database transaction and the named project."""
    with services().database.begin() as db:
        yield db, projects.find(db, name)


@contextlib.contextmanager
def project_snapshot(name: str) -> Iterator[tuple[Connection, ProjectRecord]]:
    """Yield a read-only snapshot and the named project, for an answer that takes several queries."""
    with database.snapshot(services().database) as db:
        yield db, projects.find(db, name)


def find_project(name: str) -> ProjectRecord:
    """Return a project's record, without opening a transaction."""
    return projects.find(services().database, name)


@functools.lru_cache(maxsize=256)
def parse_query(message_type: Any, query: str) -> Any:
    """Parse a query string into a message. The result is cached and shared, so it must not be changed.

    A parameter is repeated for a list field, and called `field.KEY` for a dict field.
    """
    given: dict[str, Any] = {}
    lists, dicts = _fields_of_kind(message_type, list), _fields_of_kind(message_type, dict)
    for name, values in Request({"REQUEST_METHOD": "GET", "QUERY_STRING": query}).args.lists():
        field, _, key = name.partition(".")
        if field not in dicts:
            given[name] = values if name in lists else values[-1]
        elif key:
            given.setdefault(field, {})[key] = values
        else:
            raise Invalid("invalid_request", f"In the query string: write `{field}.KEY=VALUE`.")
    return explanations.convert(given, message_type, strict=False)


@functools.cache
def _fields_of_kind(message_type: Any, kind: type) -> set[str]:
    """Return the names of the message's fields whose type is `kind`, which is `list` or `dict`."""
    hints = typing.get_type_hints(message_type)
    return {name for name, hint in hints.items() if typing.get_origin(hint) is kind}
