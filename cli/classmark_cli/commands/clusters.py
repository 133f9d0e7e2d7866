"""`classmark clusters` and `classmark similar`."""

from typing import TYPE_CHECKING, Annotated

import typer

from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from classmark.messages.clusters import Cluster


def clusters(
    project: Project,
    name: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=NAME", help="Name a cluster or story; repeatable. `ID=` removes the name."),
    ] = None,
    merge: Annotated[
        str | None, typer.Option(metavar="ID,ID", help="Merge these stories into the oldest of them.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="List all stories with an article since then, closed ones too."),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="PROJECT", help="Start a categories project from the named clusters, merged by name."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List and name clusters or stories, merge stories, or turn clusters into categories."""
    from classmark_cli.output.training_report import print_clusters

    names = [given.partition("=") for given in name or []]
    if not all(cluster.isdecimal() and sign for cluster, sign, _ in names):
        raise typer.BadParameter("Write it as ID=NAME, such as 3=Sport.", param_hint="--name")
    merged = [story.strip() for story in merge.split(",")] if merge is not None else []
    if len(merged) == 1 or not all(map(str.isdecimal, merged)):
        raise typer.BadParameter("Give two or more ids, such as 3,17.", param_hint="--merge")
    with connected() as client:
        if merged:
            client.merge_stories(project, list(map(int, merged)))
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
        found = client.clusters(project, since=since)
    if as_json:
        terminal.json_lines(found.clusters)
        return
    if found.groupings:
        print_clusters(found)
    else:
        _print_stories(found.clusters)


def _print_stories(stories: "list[Cluster]") -> None:
    sections = any(story.section for story in stories)
    rows = (
        [story.id, story.size, story.recent, str(story.first)[:10], str(story.last)[:10]]
        + [story.section or ""] * sections
        + [story.name]
        for story in stories
    )
    terminal.table(["story", "articles", "last hour", "first", "last", *["section"] * sections, "name"], rows)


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
        # An empty list of ids would match every document.
        stored = client.documents(project, id=ids, excerpt=True) if ids else ()
        starts = {found.id: found.title or found.text or "" for found in stored}
    terminal.table(
        ["score", "id", "document"],
        ([f"{near['score']:.2f}", near["id"], starts.get(near["id"], "")[:100]] for near in nearest),
    )
