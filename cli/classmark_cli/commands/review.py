"""`classmark review`: label documents from the terminal."""

import functools
import secrets
import string
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from classmark import Client
    from classmark.messages.documents import Assignment, ReviewItem, StoredDocument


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
        if as_json:
            queue = client.review(project, count)
            terminal.json_lines(queue.to_check if check else queue.to_label)
            return
        reviewer = secrets.token_hex(8)
        assignment = client.reserve_review(project, reviewer, count, check=check)
        if not assignment.items:
            terminal.note(_why_empty(assignment))
            return
        try:
            saved = _label(client, project, assignment.items)
        finally:
            client.reserve_review(project, reviewer, 0)
    terminal.line(f"Labels saved: {saved}. The next training uses them.")


def _why_empty(assignment: "Assignment") -> str:
    if assignment.refreshing:
        return "The trainer is busy, so the queue is not ready yet."
    if assignment.with_others:
        return "Nothing to review: other reviewers have the rest of the queue."
    return "Nothing to review: documents come here from jobs and trainings."


def _label(client: "Client", project: str, items: list["ReviewItem"]) -> int:
    """Ask for each document's labels and save them. Return how many documents were labelled."""
    from classmark.schemes import Scheme, fold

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
            if stored_as := _save(client, project, items[place].document, labels):
                saved.append((place, stored_as))
            known |= set(map(fold, labels))
        place += 1
    return len(saved)


def _save(client: "Client", project: str, document: "StoredDocument", labels: list[str]) -> str | None:
    """Save a document's labels. Return the id of the batch that holds them, or None if they were refused.

    If someone else has labelled the document differently meanwhile, ask whether to replace their labels.
    """
    add = functools.partial(client.add, project, [{"id": document.id, "labels": labels}], prefer_added=True)
    [added] = add(seen_batch=document.batch or "none")
    for error in added.errors:
        terminal.note(error.message)
        if error.code == "disagreement" and typer.confirm("Replace that with your label?", err=True):
            [added] = add()
    return None if added.errors else added.batch


def _menu(item: "ReviewItem", known: set[str]) -> dict[str, str]:
    """Map each key that the user can type to one of the model's top labels.

    The keys are digits, or letters if any category's name is a number.
    """
    marks = string.ascii_lowercase if any(map(str.isdecimal, known)) else string.digits[1:]
    return {_unused(mark, known): score["label"] for mark, score in zip(marks, item.scores, strict=False)}


def _unused(mark: str, known: set[str]) -> str:
    """Return `mark`, repeated as often as it takes to differ from every category name in `known`."""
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
