"""`classmark clusters` and `classmark similar`."""

from typing import Annotated

import typer

from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected


def clusters(
    project: Project,
    name: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=NAME", help="Name a cluster; repeatable. `ID=` removes the name."),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="PROJECT", help="Start a categories project from the named clusters, merged by name."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List clusters or running stories; name clusters, and turn them into categories."""
    from classmark_cli.output.training_report import print_clusters

    names = [given.partition("=") for given in name or []]
    if not all(cluster.isdecimal() and sign for cluster, sign, _ in names):
        raise typer.BadParameter("Write it as ID=NAME, such as 3=Sport.", param_hint="--name")
    with connected() as client:
        for cluster, _, given in names:
            client.name_cluster(project, int(cluster), given or None)
        if to:
            converted = client.convert(project, to)
            training = client.await_training(converted.training)
            terminal.line(
                f"{to} has {converted.added.created:,} labelled documents. "
                f"Training: {training.status}. {training.reason}"
            )
            raise typer.Exit(0 if training.status == "promoted" else 1)
        found = client.clusters(project)
    if as_json:
        terminal.json_lines(found.clusters)
        return
    if found.groupings:
        print_clusters(found)
    else:
        rows = ([story.id, story.size, story.recent, story.name] for story in found.clusters)
        terminal.table(["story", "articles", "last hour", "name"], rows)


def similar(
    project: Project,
    query: Annotated[
        str, typer.Argument(help="A stored document's id, a URL, a file of one document, or a text.")
    ],
    as_json: Json = False,
) -> None:
    """List the stored documents nearest to one document."""
    import os.path
    from pathlib import Path

    from classmark.errors import Invalid
    from classmark_cli.inputs.sources import is_url

    with connected(for_jobs=True) as client:
        document: object = {"url" if is_url(query) else "text": query}
        if os.path.isfile(query):  # noqa: PTH113 (Path's own raises on a text too long for a name)
            document = Path(query)
        elif len(query) < 500:
            document = next(client.documents(project, id=query), document)
        results = client.assign(project, [document], include=["similar"], collect=False, publish=False)
        if len(results) != 1:
            raise Invalid(
                "invalid_request", f"{query} holds {len(results)} documents; use `assign --include similar`."
            )
        if error := results[0].error:
            raise Invalid(error.code, error.message)
        nearest = results[0].similar or []
        if as_json:
            terminal.json_lines(nearest)
            return
        ids = [near["id"] for near in nearest]
        stored = client.documents(project, id=ids, excerpt=True) if ids else ()  # no id would list them all
        starts = {found.id: found.title or found.text or "" for found in stored}
    terminal.table(
        ["score", "id", "document"],
        ([f"{near['score']:.2f}", near["id"], starts.get(near["id"], "")[:100]] for near in nearest),
    )
