"""`classmark review`: label documents from the terminal."""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from classmark_cli import terminal
from classmark_cli.connection import connected
from classmark_cli.options import Json, Project

if TYPE_CHECKING:
    from classmark.messages.documents import ReviewItem


def review(
    project: Project,
    count: Annotated[int, typer.Option(min=1, max=200, help="How many documents to show.")] = 20,
    check: Annotated[
        bool, typer.Option("--check", help="Show the labels most likely wrong instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Label the documents that would teach the model most."""
    with connected() as client:
        queue = client.review(project, count)
        items = queue.to_check if check else queue.to_label
        if as_json:
            terminal.json_lines(items)
            return
        if not items:
            busy = "The trainer is busy, so the queue is not ready yet."
            terminal.note(
                busy
                if queue.refreshing
                else "Nothing to review: documents come here from jobs and trainings."
            )
            return
        terminal.note("Type a number or a label (several: a;b). Enter skips, - undoes the last, . ends.")
        known = {category.label.casefold() for category in client.categories(project)}
        saved: list[tuple[int, str]] = []  # each answer's place in the queue, and its batch
        place = 0
        while place < len(items) and (answer := _ask(items[place], f"{place + 1}/{len(items)}")) != ".":
            if answer == "-":
                if saved:
                    place, batch = saved.pop()
                    client.delete_documents(project, batch=batch)
                continue
            offered = {str(number): score["label"] for number, score in enumerate(items[place].scores, 1)}
            labels = [offered.get(part, part) for part in map(str.strip, answer.split(";")) if part]
            new = [
                label for label in labels if label.casefold() not in known and label not in offered.values()
            ]
            if new and not typer.confirm(f"Start the new category {terminal.printable(new[0])}?", err=True):
                continue
            if labels:
                [added] = client.add(project, [{"id": items[place].document.id, "labels": labels}])
                for error in added.errors:
                    terminal.note(error.message)
                saved += [] if added.errors else [(place, added.batch)]
                known |= {label.casefold() for label in labels}
            place += 1
    terminal.line(f"Labels saved: {len(saved)}. The next training uses them.")


def _ask(item: "ReviewItem", progress: str) -> str:
    document = item.document
    terminal.note("")
    terminal.note(f"[{progress}] {document.title or document.url or document.id}")
    for row in textwrap.wrap(terminal.printable(document.text or ""), 100, max_lines=6):
        terminal.note(f"  {row}")
    if document.labels:
        terminal.note(f"Labelled now: {'; '.join(document.labels)}")
    terminal.note(
        "   ".join(
            f"{number}) {score['label']} {score['score']:.0%}" for number, score in enumerate(item.scores, 1)
        )
    )
    return str(typer.prompt("Label", default="", show_default=False, err=True)).strip()
