"""Writes the reference's tables from the code. Run by `make docs`.

A page asks for a table with `<!-- generated: NAME -->` and `<!-- end -->`, where NAME is a function here.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import typer

import classmark_api.routes  # noqa: F401 (fills the table of routes)
from classmark import limits as limit
from classmark.environment import Environment
from classmark.messages.projects import Settings
from classmark_api import openapi
from classmark_cli.main import app

_PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHARED_BY = 3  # an option of this many commands is described once


def commands() -> str:
    """Return a section for each command, with its usage and options."""
    found = list(_contexts(typer.main.get_command(app), "classmark"))
    uses = Counter(row for context in found for row in _parameters(context))
    shared = [row for row, count in uses.items() if count >= _SHARED_BY]
    sections = []
    for context in found:
        rows = _parameters(context)
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        sections += [f"## {context.command_path.removeprefix('classmark ')}", f"`{usage}`"]
        sections.append(" ".join(context.command.help.split()))
        if own := [row for row in rows if row not in shared]:
            sections.append(_table(["argument", "meaning"], own))
        if names := [row[0].split()[0].strip("`") for row in rows if row in shared and "`-" in row[0]]:
            sections.append(f"[Shared options](#shared-arguments): `{'`, `'.join(names)}`.")
    return "\n\n".join([*sections, "## Shared arguments", _table(["argument", "meaning"], shared)])


def routes() -> str:
    """Return the table of HTTP routes, from the OpenAPI document."""
    rows = [
        (
            f"`{method.upper()} {path.replace('/v1/projects/{name}', '…')}`",
            operation["security"][0]["key"][0] if operation["security"] else "",
            " ".join(f"{operation['summary']} {operation['description']}".split()),
        )
        for path, operations in sorted(openapi.document()["paths"].items())
        for method, operation in operations.items()
    ]
    return _table(["route", "scope", "what it does"], rows)


def settings() -> str:
    """Return the table of project settings, from their JSON Schema."""
    fields = msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"]
    defaults = msgspec.structs.asdict(Settings())
    rows = [
        (f"`{name}`", field.get("description", ""), _values(field), f"`{json.dumps(defaults[name])}`")
        for name, field in fields.items()
    ]
    return _table(["setting", "meaning", "values", "default"], rows)


def limits() -> str:
    """Return the table of the limits in `classmark.limits`."""
    request = f"{limit.REQUEST_DOCUMENTS:,} documents and {limit.REQUEST_BYTES >> 20} MiB"
    collected = (
        f"`max_collected` documents, and {limit.COLLECTED_BYTES >> 30} GiB "
        f"or that much for each {limit.COLLECTED_DOCUMENTS:,} of them"
    )
    error = "The document gets an error."
    rows = [
        ("a request in JSON or JSON Lines", request, "413"),
        (
            "an uploaded file",
            f"{limit.UPLOAD_DOCUMENTS:,} documents and {limit.REQUEST_BYTES >> 20} MiB",
            "413",
        ),
        ("a document", f"{limit.DOCUMENT_BYTES >> 20} MiB", error),
        ("a document's id", f"{limit.ID_BYTES:,} bytes", error),
        ("each name in a label", f"{limit.LABEL_CHARACTERS} characters", error),
        ("a label that is a path", f"{limit.PATH_LEVELS} levels and {limit.PATH_BYTES:,} bytes", error),
        ("an imported scheme", f"{limit.SCHEME_CATEGORIES:,} categories", "422"),
        ("`wait`", f"{limit.WAIT_SECONDS} seconds", "The request is answered after that time."),
        ("a project's collected documents without labels", collected, "The oldest are dropped."),
    ]
    return _table(["what", "limit", "beyond it"], rows)


def variables() -> str:
    """Return the table of environment variables."""
    fields = Environment.model_fields.items()
    rows = [(f"`CLASSMARK_{name.upper()}`", str(field.description)) for name, field in fields]
    return _table(["variable", "meaning and default"], rows)


def current(page: Path) -> str:
    """Return the page's text with its generated parts up to date."""
    writers = {writer.__name__: writer for writer in (commands, routes, settings, limits, variables)}
    return _PART.sub(lambda part: f"{part[1]}\n{writers[part[2]]()}\n\n{part[3]}", page.read_text())


def _values(schema: dict[str, Any]) -> str:
    """Describe in words the values that a JSON Schema allows."""
    match schema:
        case {"anyOf": choices}:
            return ", or ".join(map(_values, choices))
        case {"$ref": _}:
            return "an object"
        case {"enum": names}:
            return ", ".join(f"`{name}`" for name in names)
        case {"type": "integer", "minimum": least, "maximum": most}:
            return f"{least:,} to {most:,}"
        case {"type": "number", "exclusiveMinimum": least, "maximum": most}:
            return f"above {least:g}, up to {most:g}"
        case {"type": "number", "minimum": least}:
            return f"{least:g} or more"
        case {"type": "array", "maxItems": most}:
            return f"a list of up to {most:,}"
        case {"type": "object", "maxProperties": most}:
            return f"an object with up to {most:,} keys"
    return {"boolean": "true or false", "string": "a string", "null": "null"}[schema["type"]]


def _contexts(command: Any, name: str, parent: Any = None) -> Iterator[Any]:
    context = command.context_class(command, parent, name)
    if isinstance(command, typer.core.TyperGroup):
        for name, member in command.commands.items():
            yield from _contexts(member, name, context)
    else:
        yield context


def _parameters(context: Any) -> list[tuple[str, str]]:
    records = filter(None, (parameter.get_help_record(context) for parameter in context.command.params))
    # A bare `<str>` or `<list[str]>` tells a reader nothing.
    return [(f"`{re.sub(r' <(list.)?str.?>', '', name)}`", " ".join(text.split())) for name, text in records]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    for page in Path(__file__).parent.rglob("*.md"):
        if (text := current(page)) != page.read_text():
            page.write_text(text)
