"""The commands that list projects, trainings and model versions, and choose among those."""

from typing import TYPE_CHECKING, Annotated

import typer

from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from classmark.messages.trainings import Model


def projects(as_json: Json = False) -> None:
    """List projects."""
    with connected() as client:
        found = client.projects()
    if as_json:
        terminal.json_lines(found)
        return
    terminal.table(
        ["project", "kind", "profile", "model", "labelled", "unlabelled", "warnings"],
        (
            [
                one.name,
                one.kind,
                one.profile,
                one.model,
                one.documents.labelled,
                one.documents.unlabelled,
                " ".join(one.warnings),
            ]
            for one in found
        ),
    )


def models(project: Project, as_json: Json = False) -> None:
    """List a project's model versions."""
    with connected() as client:
        found = client.models(project)
    if as_json:
        terminal.json_lines(found)
        return
    rows = (
        [model.version, _state(model), f"{model.created:%Y-%m-%d %H:%M}", model.profile, _figures(model)]
        for model in found
    )
    terminal.table(["version", "state", "trained (UTC)", "profile", "figures"], rows)


def trainings(project: Project, as_json: Json = False) -> None:
    """List a project's trainings, with the reason for each outcome."""
    with connected() as client:
        found = client.trainings(project)
    if as_json:
        terminal.json_lines(found)
        return
    terminal.table(
        ["queued (UTC)", "trigger", "status", "version", "documents", "seconds", "reason"],
        (
            [
                f"{one.created:%Y-%m-%d %H:%M}",
                one.trigger,
                one.status,
                one.model,
                sum(one.documents.values()),
                one.seconds,
                one.reason,
            ]
            for one in found
        ),
    )


def promote(
    project: Project, version: Annotated[int, typer.Argument(min=1, help="The version to serve.")]
) -> None:
    """Serve another version, with its training settings: a rejected one, or an older one to roll back."""
    import json

    from classmark.messages.projects import SETTING_RULES

    with connected() as client:
        before = client.project(project)
        client.promote(project, version)
        after = client.project(project)
    terminal.line(f"{project} now serves version {version}.")
    for name in SETTING_RULES:
        if (now := getattr(after, name)) != (was := getattr(before, name)):
            now, was = (json.dumps(value, ensure_ascii=False) for value in (now, was))
            terminal.line(f"The setting {name} is now {now}; it was {was}.")
    if after.held:
        terminal.line("The schedule is held until you promote a newer version or train again.")


def _state(model: "Model") -> str:
    if model.damaged:
        return "damaged"
    if model.serving:
        return "serving"
    if model.promoted:
        return "earlier"
    return "imported" if model.imported else "rejected"


def _figures(model: "Model") -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in model.metrics.items())
