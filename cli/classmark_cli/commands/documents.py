"""The commands that export, remove and relabel stored documents."""

import itertools
from typing import Annotated

import typer

from classmark_cli.commands.model_files import export_model
from classmark_cli.options import DocumentsOutput, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected


def export(
    project: Project,
    labelled: Annotated[bool, typer.Option("--labelled", help="Only documents that have labels.")] = False,
    labelled_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only those labelled by this key, or by `llm`.")
    ] = None,
    output: DocumentsOutput = None,
    model: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Write this model version to the file, not the documents."),
    ] = None,
) -> None:
    """Print documents and labels as JSON Lines, or write them to a file. `train` reads either.

    With --model, write that version as one file, which `import` reads.
    """
    if model is not None:
        export_model(project, model, output, filtered=labelled or labelled_by is not None)
        return
    from classmark.writers.documents import document_output, exported
    from classmark_cli.output.output_files import write_documents

    with connected() as client:
        stored = client.documents(project, labelled=labelled or None, labelled_by=labelled_by)
        plain = map(exported, stored)
        if output:
            write_documents(output, plain, document_output())
            return
        while some := list(itertools.islice(plain, 100)):
            terminal.json_lines(some)


def remove(
    project: Project,
    batch: Annotated[str | None, typer.Option(help="Take out this batch, restoring what it changed.")] = None,
    document: Annotated[str | None, typer.Option("--id", help="Erase this document and its history.")] = None,
    llm_labels: Annotated[bool, typer.Option("--llm-labels", help="Take out all the LLM's labels.")] = False,
) -> None:
    """Undo an import, erase a document, or take out the LLM's labels."""
    if (batch is not None) + (document is not None) + llm_labels != 1:
        raise typer.BadParameter("Give either --batch or --id, or else --llm-labels.")
    with connected() as client:
        labelled_by = "llm" if llm_labels else None
        removed = client.delete_documents(project, batch=batch, id=document, labelled_by=labelled_by)
    terminal.line(f"Documents removed or restored: {removed:,}.")
    if batch and not removed:
        terminal.note("Other batches gave the same documents, which stay until those are taken out too.")


def rename(
    project: Project,
    old: Annotated[str, typer.Argument(help="The category's name now.")],
    new: Annotated[str, typer.Argument(help="Its new name, or the category to merge it into.")],
) -> None:
    """Rename a category, or merge it into another."""
    with connected() as client:
        added = client.rename(project, {old: new})
    terminal.line(
        f"Relabelled {added.updated:,} documents as batch {added.batch}. The next training uses them."
    )
