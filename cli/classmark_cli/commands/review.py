"""`classmark review`: label documents from the terminal."""

import string
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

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
    from classmark.schemes import Scheme, fold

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
        scheme = Scheme(client.categories(project))
        known = set(scheme.spellings())
        known |= {fold(score["label"]) for item in items for score in item.scores}
        undo, end = _unused("-", known), _unused(".", known)
        terminal.note(
            f"Type a choice or a label (several: x;y). Enter skips, {undo} undoes the last, {end} ends."
        )
        saved: list[tuple[int, str]] = []  # each answer's place in the queue, and its batch
        place = 0
        while place < len(items):
            menu = _menu(items[place], known)
            if (answer := _ask(items[place], menu, f"{place + 1}/{len(items)}")) == end:
                break
            if answer == undo:
                if saved:
                    place, batch = saved.pop()
                    client.delete_documents(project, batch=batch)
                continue
            parts = [answer] if fold(answer) in known else map(str.strip, answer.split(";"))
            labels = [menu.get(part, part) for part in parts if part]
            resolved, _ = scheme.resolve_all(labels)  # the service reports one that is ambiguous
            new = [label for label in resolved.values() if fold(label) not in known]
            if new and not typer.confirm(f"Start the new category {terminal.printable(new[0])}?", err=True):
                continue
            if labels:
                [added] = client.add(
                    project, [{"id": items[place].document.id, "labels": labels}], prefer_added=True
                )
                for error in added.errors:
                    terminal.note(error.message)
                saved += [] if added.errors else [(place, added.batch)]
                known |= set(map(fold, labels))
            place += 1
    terminal.line(f"Labels saved: {len(saved)}. The next training uses them.")


def _menu(item: "ReviewItem", known: set[str]) -> dict[str, str]:
    """The best guesses by what chooses each: a number or, where categories are numbers, a letter."""
    marks = string.ascii_lowercase if any(map(str.isdecimal, known)) else string.digits[1:]
    return {_unused(mark, known): score["label"] for mark, score in zip(marks, item.scores, strict=False)}


def _unused(mark: str, known: set[str]) -> str:
    """A key to type that is no category's name. If `mark` is one, it is doubled."""
    return _unused(mark + mark[0], known) if mark in known else mark


def _ask(item: "ReviewItem", menu: dict[str, str], progress: str) -> str:
    """Show a document with its choices, and return what the person types."""
    document = item.document
    terminal.note("")
    terminal.note(f"[{progress}] {document.title or document.url or document.id}")
    for row in textwrap.wrap(terminal.printable(document.text or ""), 100, max_lines=6):
        terminal.note(f"  {row}")
    if document.labels:
        terminal.note(f"Labelled now: {'; '.join(document.labels)}")
    choices = zip(menu, item.scores, strict=False)
    terminal.note("   ".join(f"{mark}) {score['label']} {score['score']:.0%}" for mark, score in choices))
    return str(typer.prompt("Label", default="", show_default=False, err=True)).strip()
