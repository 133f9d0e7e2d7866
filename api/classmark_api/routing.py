"""The table of routes. A route's signature says what it takes and answers, to Flask and to OpenAPI alike."""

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
from classmark.messages.operations import Scope
from classmark.server.services import services
from classmark.server.store import database, projects
from classmark.server.store.projects import ProjectRecord
from classmark_api import access, bodies

F = TypeVar("F", bound=Callable[..., Any])
JSON = "application/json"


@dataclass(frozen=True)
class Route:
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

    def respond(self, **arguments: Any) -> Response:
        if self.scope:
            access.require(access.caller(), self.scope, arguments.get("name"))
        if self.query:
            arguments["query"] = parse_query(self.query, request.environ["QUERY_STRING"])
        if self.takes_body:
            arguments["body"] = bodies.parse(self.body)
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
    """Register a view. It returns a message, or a message and one of `statuses`."""

    def register(view: F) -> F:
        hints = typing.get_type_hints(view)
        answer = (typing.get_args(hints["return"]) or [hints["return"]])[0]
        documented = hints.get("body", body)
        ROUTES.append(
            Route(
                method,
                rule,
                scope,
                view,
                statuses,
                answer,
                hints.get("query"),
                documented,
                files,
                "body" in hints,
            )
        )
        return view

    return register


@contextlib.contextmanager
def opened(name: str) -> Iterator[tuple[Connection, ProjectRecord]]:
    """A transaction, and the project that it is about."""
    with services().database.begin() as db:
        yield db, projects.find(db, name)


@contextlib.contextmanager
def viewed(name: str) -> Iterator[tuple[Connection, ProjectRecord]]:
    """The same for an answer made of several queries, between which a document must not move."""
    with database.snapshot(services().database) as db:
        yield db, projects.find(db, name)


def project_named(name: str) -> ProjectRecord:
    return projects.find(services().database, name)


@functools.lru_cache(maxsize=256)
def parse_query(kind: Any, query: str) -> Any:
    """Requests that ask the same share the result, so it must not be changed."""
    lists = Request({"REQUEST_METHOD": "GET", "QUERY_STRING": query}).args.lists()
    given = {name: values if name in _repeatable(kind) else values[-1] for name, values in lists}
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_request", f"In the query string: {error}.") from None


@functools.cache
def _repeatable(kind: Any) -> set[str]:
    fields = typing.cast(msgspec.inspect.StructType, msgspec.inspect.type_info(kind)).fields
    return {field.name for field in fields if isinstance(field.type, msgspec.inspect.ListType)}
