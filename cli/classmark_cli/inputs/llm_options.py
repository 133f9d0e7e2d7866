"""The options of `train` and `settings` that name an LLM as a project's labeller."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from classmark.messages.projects import Project

_PANEL = "An LLM as the labeller"

LlmUrl = Annotated[
    str | None,
    typer.Option(
        "--llm",
        metavar="URL",
        help="An OpenAI-compatible endpoint, which is sent documents to label before each training.",
        rich_help_panel=_PANEL,
    ),
]
LlmModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="The model's name there.", rich_help_panel=_PANEL)
]
LlmCalls = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="The most calls in a day.", rich_help_panel=_PANEL)
]
LlmKeyVariable = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The environment variable that holds the endpoint's key.", rich_help_panel=_PANEL
    ),
]


def given_fields(
    url: str | None, model: str | None, daily_calls: int | None, key_variable: str | None
) -> dict[str, Any]:
    """Return the fields of the `llm` setting that the options give."""
    key = None if key_variable is None else os.environ.get(key_variable)
    if key_variable is not None and not key:  # the error omits the name, which may be the key by mistake
        raise typer.BadParameter("--llm-key-variable takes the name of an environment variable that is set.")
    fields = {"url": url, "model": model, "daily_calls": daily_calls, "key": key}
    return {name: value for name, value in fields.items() if value is not None}


def whole_setting(fields: dict[str, Any], project: "Project | None") -> dict[str, Any]:
    """Return the project's `llm` setting with `fields` applied. Refuse it if a required field is missing."""
    import msgspec

    setting: dict[str, Any] = (msgspec.to_builtins(project.llm) if project and project.llm else {}) | fields
    if not setting.keys() >= {"url", "model", "daily_calls"}:
        raise typer.BadParameter("To name an LLM, give --llm, --llm-model and --llm-calls.")
    return setting
