"""The document types that the engine accepts: a plain text, or a page split into fields."""

import msgspec


class Page(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A document split into fields. Stored as JSON, so a new field needs a default."""

    text: str = ""  # the main text
    title: str = ""
    description: str = ""
    headings: str = ""
    rest: str = ""  # visible text outside the main text
    url: str = ""
    markup: str = ""  # space-separated signals: schema.org and Open Graph types, structure
    metadata: str = ""  # a JSON object, for rules and metadata features; stored apart from the page
    published: float | None = None  # Unix time, if the page states when it was published


Content = str | Page
"""A bare string means the same as `Page(text=string)`."""
