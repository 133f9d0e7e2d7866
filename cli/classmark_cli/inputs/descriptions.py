"""Reads categories with their descriptions, from a file or from the built-in set."""

from pathlib import Path

import msgspec

from classmark.errors import Invalid
from classmark.readers import read_path

BUILT_IN_CATEGORIES = "general"
SAMPLE = Path(__file__).parent.parent / "sample"


def read_descriptions(name: str) -> dict[str, str]:
    """Return each category's description by its label. `name` is a path, or `general`."""
    path = SAMPLE / "general.csv" if name == BUILT_IN_CATEGORIES else Path(name)
    wanted = (
        'a table with the columns category and description, or JSON such as {"sport": "Matches and teams"}'
    )
    if path.suffix.lower() == ".json":
        try:
            return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, str])
        except ValueError as error:
            raise Invalid("invalid_categories", f"{name} must be {wanted}: {error}.") from None
    descriptions = {}
    for record in read_path(path):
        match record.document:
            case {"labels": [label], "text": text}:
                descriptions[str(label)] = text.strip()
            case _:
                raise Invalid("invalid_categories", f"{record.place} describes no category. Give {wanted}.")
    if not descriptions:
        raise Invalid("invalid_categories", f"{name} is empty. Give {wanted}.")
    return descriptions
