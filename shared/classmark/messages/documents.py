"""The API's messages about documents, their batches and the review queue."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from classmark.messages.base import AnyDocument, PageSize, Reply, Request, Wait
from classmark.messages.jobs import Score

State = Literal["ready", "pending", "failed"]
BatchKind = Literal["documents", "labels", "rename", "clusters"]


class Document(Reply, frozen=True, omit_defaults=True):
    """A document. Its content is `text`, else `html`, else `title`; with none of them, `url` is fetched."""

    id: str | None = None
    text: str | None = None
    html: str | None = None
    title: str | None = None
    url: str | None = None
    labels: list[str] | None = None
    date: str | None = None
    metadata: Any = None
    labelled_by: Annotated[
        str | None,
        Meta(description="`llm`, or the name of the key that gave the labels. Only `llm` is kept if sent."),
    ] = None


class Documents(Request, frozen=True):
    """Documents to add, or corrections by id."""

    documents: list[AnyDocument]


class Refusal(Reply, frozen=True):
    """Why a document was not stored. `index` is its place in the request."""

    index: int
    code: str
    message: str


class Tally(Reply, frozen=True):
    """What a batch did, with each document counted once however often it was sent."""

    new: int = 0
    replaced: Annotated[int, Meta(description="Their id stood for other content.")] = 0
    updated: Annotated[int, Meta(description="They got other labels, metadata or dates.")] = 0
    unchanged: int = 0
    repeats: Annotated[int, Meta(description="Further entries for those same documents.")] = 0


class Added(Reply, frozen=True):
    """What a batch did with its documents. `created`, `updated` and `unchanged` count every entry."""

    batch: str
    created: int
    updated: int
    unchanged: int
    errors: list[Refusal]
    notes: Annotated[list[str], Meta(description="What was guessed, left out or overwritten.")] = []
    tally: Tally = Tally()


class Prediction(Reply, frozen=True, omit_defaults=True):
    """What a job answered for a collected document."""

    label: Annotated[str, Meta(description="The best guess, or the id of the cluster or story.")]
    score: float
    sure: bool
    model: int | None
    labels: Annotated[list[str], Meta(description="All the labels given; none unless `sure`.")] = []
    story: Annotated[int | None, Meta(description="The id of the story that it is in now.")] = None
    name: Annotated[
        str | None,
        Meta(description="The name of the cluster or story in `label`. It is empty if that is gone."),
    ] = None


class Overruled(Reply, frozen=True):
    """Labels that another key had given to the same content, and that were replaced or removed."""

    labels: list[str]
    labelled_by: str
    overruled_by: str


class StoredDocument(Document, frozen=True, omit_defaults=True, kw_only=True):
    """A document as it is listed. It can be posted back."""

    id: str
    time: datetime
    state: State
    batch: str | None = None
    overruled: Overruled | None = None
    prediction: Prediction | None = None
    error: str | None = None


class DocumentFilter(Request, frozen=True):
    """Which stored documents to list."""

    id: Annotated[list[str], Meta(max_length=1000)] = []
    label: str | None = None
    labelled: bool | None = None
    labelled_by: Annotated[str, Meta(description="`llm`, or the name of a key.")] | None = None
    disputed: Annotated[bool, Meta(description="Only the documents that have `overruled` labels.")] = False
    batch: str | None = None
    answer: Annotated[
        Annotated[str, Meta(pattern=r"\S")] | None,
        Meta(description="A label given or guessed, with all below it, or a cluster's or theme's name."),
    ] = None
    status: Literal["ok", "unsure"] | None = None
    cluster: Annotated[
        list[str],
        Meta(max_length=1000, description="The cluster, story or label that a job answered; any of them."),
    ] = []
    since: (
        Annotated[str, Meta(description="ISO 8601. A document's `date` counts, else its arrival.")] | None
    ) = None
    until: Annotated[str, Meta(description="Like `since`, and exclusive.")] | None = None
    metadata: Annotated[
        dict[str, list[str]], Meta(description="The value under that key of the metadata; any of them.")
    ] = {}
    search: Annotated[
        list[str], Meta(max_length=20, description="Text in the title, URL or text; all of them.")
    ] = []
    excerpt: Annotated[bool, Meta(description="The start of the extracted text in place of the content.")] = (
        False
    )
    extracted: Annotated[bool, Meta(description="The whole extracted text in place of HTML.")] = False
    after: Annotated[str, Meta(description="The `next` of the page before.")] | None = None
    limit: PageSize = 100


class DocumentDownload(DocumentFilter, frozen=True):
    """Which stored documents to download, and in which format. `limit` does not apply."""

    format: Literal["csv", "tsv", "xlsx", "parquet", "jsonl"] = "jsonl"


class DocumentPage(Reply, frozen=True):
    """One page of stored documents."""

    documents: list[StoredDocument]
    next: Annotated[str | None, Meta(description="Null at the end. A search's page can be empty before it.")]


class Sought(Request, frozen=True):
    """A text or a web page that may be stored already."""

    text: str = ""
    urls: Annotated[list[str], Meta(max_length=10)] = []


class Removal(Request, frozen=True):
    """A batch or the LLM's labels to take out, or a document to erase."""

    batch: str | None = None
    id: str | None = None
    labelled_by: Literal["llm"] | None = None


class Batch(Reply, frozen=True):
    """Documents that were added or relabelled together, and can be taken out together."""

    id: str
    time: datetime
    documents: int
    suspect: Annotated[bool, Meta(description="Blamed for a rejection; scheduled trainings leave it out.")]
    repeated: Annotated[int, Meta(description="Further documents that it sent as they were stored.")] = 0
    labelled_by: Annotated[str | None, Meta(description="`llm`, or the name of the key that sent it.")] = None
    kind: Annotated[BatchKind, Meta(description="`labels` are corrections; `clusters` is a conversion.")] = (
        "documents"
    )
    file: str | None = None
    labels: Annotated[list[str] | None, Meta(description="Those of a single correction, as then named.")] = (
        None
    )
    renamed: Annotated[dict[str, str], Meta(description="A rename's first labels, from old to new.")] = {}


class Batches(Reply, frozen=True):
    batches: list[Batch]


class ReviewQuery(Request, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    wait: Wait = 0


class ReviewItem(Reply, frozen=True):
    """A document to review, with the serving model's scores."""

    document: StoredDocument
    scores: list[Score]


class Review(Reply, frozen=True):
    """The review queue, which active learning picks."""

    to_label: Annotated[list[ReviewItem], Meta(description="Unlabelled documents most worth a label.")]
    to_check: Annotated[list[ReviewItem], Meta(description="Labelled documents most likely wrong.")]
    refreshing: bool


class AssignmentRequest(Request, frozen=True):
    """A reviewer's request for documents that no other reviewer has."""

    reviewer: Annotated[str, Meta(max_length=100, description="Any name that no other reviewer uses.")]
    queue: Literal["to_label", "to_check"] = "to_label"
    limit: Annotated[int, Meta(ge=0, le=200, description="0 gives all of the reviewer's documents back.")] = (
        10
    )
    skip: Annotated[list[str], Meta(max_length=1000, description="Ids that this reviewer passes over.")] = []
    refresh: Annotated[bool, Meta(description="False rebuilds the queue only for a new version.")] = True
    wait: Annotated[Wait, Meta(description="For a queue that is used up, or is another version's.")] = 0


class Assignment(Reply, frozen=True):
    """The documents that are reserved for one reviewer."""

    items: list[ReviewItem]
    remaining: Annotated[int, Meta(description="How many more the queue has for this reviewer.")]
    with_others: Annotated[int, Meta(description="How many other reviewers have.")]
    refreshing: bool
