"""The API's messages about a project's categories and their scheme."""

from typing import Annotated

from msgspec import Meta

from classmark import limits
from classmark.messages.base import PageSize, Reply, Request, matching

LabelPath = Annotated[
    str, Meta(pattern=r"\S", max_length=limits.PATH_BYTES, description="A path, such as `Sports > Tennis`.")
]


class SchemeCategory(Reply, frozen=True, omit_defaults=True):
    """A category of a scheme. Its label is its path, and so names its parent."""

    label: str
    id: Annotated[str, Meta(description="A code or URI.")] | None = None
    description: str = ""
    aliases: list[str] = []


class Category(SchemeCategory, frozen=True, omit_defaults=True, kw_only=True):
    """A category as it is listed."""

    documents: Annotated[int, Meta(description="Its own, without those of the categories below it.")]
    children: Annotated[int, Meta(description="How many categories are directly below it.")] = 0
    former: Annotated[
        list[str], Meta(description="The labels and ids, in lower case, that renames and merges led to it.")
    ] = []


class CategoryFilter(Request, frozen=True):
    """Which categories to list."""

    search: Annotated[
        str, Meta(description="Words in the label, id or aliases. The closest names come first.")
    ] = ""
    parent: Annotated[str, Meta(description="Only its children; empty for the top level.")] | None = None
    after: (
        Annotated[
            str,
            matching(r"[0-9]-[0-9]{1,18}-[0-9]{1,18}", "the `next` of an earlier page"),
            Meta(description="The `next` of the page before."),
        ]
        | None
    ) = None
    limit: PageSize = limits.REQUEST_DOCUMENTS


class Categories(Reply, frozen=True, omit_defaults=True):
    """One page of categories."""

    categories: list[Category]
    total: Annotated[int, Meta(description="How many there are on all the pages.")]
    next: Annotated[str | None, Meta(description="Absent at the end.")] = None
    closed: Annotated[bool, Meta(description="Whether labels outside the scheme are refused.")] = False


class CategoryEdit(Request, frozen=True):
    """A category and its details. What is left out is kept, and an empty value clears it."""

    label: LabelPath
    id: str | None = None
    description: str | None = None
    aliases: list[str] | None = None


class CategoryQuery(Request, frozen=True):
    """The category to remove."""

    label: LabelPath


class Renaming(Request, frozen=True):
    """A map from old labels to new ones. Two old labels with one new label merge."""

    labels: Annotated[dict[LabelPath, LabelPath], Meta(min_length=1)]


class SchemeImport(Request, frozen=True):
    """A whole scheme. Parents that it does not list are added."""

    categories: Annotated[list[CategoryEdit], Meta(max_length=limits.SCHEME_CATEGORIES)]
    closed: Annotated[
        bool | None, Meta(description="Whether to refuse other labels; null means yes if it has ids.")
    ] = None


class SchemeFileQuery(Request, frozen=True):
    """How to read an uploaded scheme."""

    language: Annotated[str, Meta(description="Of the names, such as `de`; English by default.")] | None = (
        None
    )
    sheet: str | None = None
    encoding: str | None = None


class ImportedScheme(Reply, frozen=True):
    """What the import of a scheme changed."""

    categories: int
    created: int
    renamed: int
    removed: int
    closed: bool
    notes: list[str]
