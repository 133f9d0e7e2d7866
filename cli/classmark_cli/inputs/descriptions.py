"""Reads the categories of `train --categories`, from a file or from the built-in set, and sends them."""

from pathlib import Path

import msgspec

from classmark.client.client import Client
from classmark.readers.schemes import SchemeFile, read_scheme_path
from classmark_cli.output import terminal

BUILT_IN_CATEGORIES = "general"
SAMPLE = Path(__file__).parent.parent / "sample"
_SETTING_CATEGORIES, _SETTING_BYTES = 10_000, 4_000_000  # what a request for settings can hold


def read_categories(name: str, language: str | None = None, encoding: str | None = None) -> SchemeFile:
    """Read a scheme. `name` is a path, or `general`."""
    if name == BUILT_IN_CATEGORIES:
        return read_scheme_path(SAMPLE / "general.csv")._replace(closed=False)  # users may add labels
    scheme = read_scheme_path(Path(name), language=language, encoding=encoding)
    for note in scheme.notes:
        terminal.note(f"{name}: {note}")
    return scheme


def read_descriptions(name: str) -> dict[str, str]:
    """Return each category's description by its label. `name` is a path, or `general`."""
    return _descriptions(read_categories(name))


def as_setting(scheme: SchemeFile) -> dict[str, str] | None:
    """Return a scheme as the `categories` setting, which maps labels to descriptions.

    Return None if the setting cannot express the scheme: it is closed, has aliases or is too large.
    """
    if (
        scheme.closed
        or len(scheme.categories) > _SETTING_CATEGORIES
        or any(c.aliases for c in scheme.categories)
    ):
        return None
    descriptions = _descriptions(scheme)
    return descriptions if len(msgspec.json.encode(descriptions)) <= _SETTING_BYTES else None


def send_scheme(client: Client, project: str, scheme: SchemeFile) -> None:
    """Import a scheme into a project, and print what that changed."""
    imported = client.import_categories(project, scheme.categories, closed=scheme.closed)
    changes = {"new": imported.created, "renamed": imported.renamed, "removed": imported.removed}
    tally = ", ".join(f"{count:,} {change}" for change, count in changes.items() if count)
    closed = " Other labels are refused." if imported.closed else ""
    terminal.line(f"Categories: {imported.categories:,}{f' ({tally})' if tally else ''}.{closed}")
    for note in imported.notes:
        terminal.note(note)


def _descriptions(scheme: SchemeFile) -> dict[str, str]:
    return {category.label: category.description for category in scheme.categories}
