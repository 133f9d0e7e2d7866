"""`classmark settings`: prints or changes a project's settings."""

import os.path
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from classmark_cli.inputs import llm_options
from classmark_cli.name_lists import comma_separated
from classmark_cli.options import Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected


def settings(
    project: Project,
    changes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME=VALUE",
            help="A value is a word or JSON, as in `kind=stories` or `feeds=[]`. Repeat a name for a list. "
            "`feeds=FILE` reads an OPML file.",
        ),
    ] = None,
    llm: llm_options.LlmUrl = None,
    llm_model: llm_options.LlmModel = None,
    llm_calls: llm_options.LlmCalls = None,
    llm_key_variable: llm_options.LlmKeyVariable = None,
) -> None:
    """Print a project's settings as JSON, or change some. A new project is created."""
    from classmark.messages.projects import Settings
    from classmark_cli.projects import find

    given = _parse_changes(changes or [])
    llm_fields = llm_options.given_fields(llm, llm_model, llm_calls, llm_key_variable)
    if llm_fields and "llm" in given:
        raise typer.BadParameter("Give either llm=VALUE or the --llm options.")
    with connected() as client:
        if llm_fields:
            given["llm"] = llm_options.whole_setting(llm_fields, find(client, project))
        found = client.put_project(project, **given) if given else client.project(project)
    terminal.json_lines([{name: getattr(found, name) for name in given or Settings.__struct_fields__}])


def _parse_changes(changes: list[str]) -> dict[str, object]:
    """Parse NAME=VALUE arguments into settings. A repeated name makes a list."""
    import msgspec

    from classmark.messages.projects import Settings

    values: defaultdict[str, list[object]] = defaultdict(list)
    names: defaultdict[str, list[str]] = defaultdict(list)
    for change in changes:
        name, sign, value = change.partition("=")
        if not sign:
            raise typer.BadParameter(f"Write {change!r} as NAME=VALUE, such as retrain_every=86400.")
        # `Path.is_file` raises on a value too long for a file name.
        if name == "feeds" and "://" not in value and os.path.isfile(value):  # noqa: PTH113
            from classmark.readers import read_feed_list

            values[name] += read_feed_list(Path(value))
            continue
        if (
            name in ("features", "stop_words", "metadata_features")
            and value != "null"
            and not value.startswith("[")
        ):
            names[name] += comma_separated([value])  # as `train` reads them
            continue
        try:
            values[name].append(msgspec.json.decode(value))
        except msgspec.DecodeError:
            values[name].append(value)
    lists = {name for name, default in msgspec.structs.asdict(Settings()).items() if default == []}
    return {**names} | {
        name: each if len(each) > 1 or (name in lists and isinstance(each[0], str | dict)) else each[0]
        for name, each in values.items()
    }
