"""The database schema.

A change here needs a migration; a test checks that the two agree. Times are Unix seconds.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _project_column(*, key: bool = False, nullable: bool = False, at_commit: bool = False) -> Column[str]:
    checked: dict[str, Any] = {"deferrable": True, "initially": "DEFERRED"} if at_commit else {}
    owner = ForeignKey("projects.id", ondelete="CASCADE", **checked)
    return Column("project_id", Text, owner, primary_key=key, nullable=nullable)


def _seq_column() -> Column[int]:
    return Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _leased_columns() -> list[Column[Any]]:
    """Return the columns that `leases` needs in a queue of the trainer's work."""
    return [
        Column("id", Text, primary_key=True),
        _project_column(),
        _required("status", Text),
        _required("created", Double),
        Column("started", Double),
        Column("finished", Double),
        _required("attempts", Integer, 0),
        _required("excused", Integer, 0),  # attempts that were interrupted, but not by a trainer's death
        _required("leased_until", Double, 0),
        Column("reason", Text),
    ]


def _page_columns() -> list[Column[Any]]:
    """Return the columns of a document's text.

    They go last, since SQLite reads through a long text to reach what follows it.
    """
    return [
        _required("title", Text),
        _required("url", Text),
        Column("fields", Text),  # the other fields of an extracted page, as JSON
        _required("text", Text),
    ]


projects = Table(
    "projects",
    metadata,
    Column("id", Text, primary_key=True),  # a deleted project's name can come back; its id cannot
    Column("name", Text, nullable=False, unique=True),
    _required("settings", Text),
    Column("serving", Integer),
    _required("held", Boolean, False),  # whether a rollback has paused scheduled trainings
    _required("revision", BigInteger, 0),  # counts changes to what a training would use
    _required("last_version", Integer, 0),
    _required("free_cluster_id", Integer, 1),
    _required("cluster_names", Text, "{}"),
    _required("webhook_secret", Text),
    _required("drift", JSON, dict),  # the current drift warnings
    _required("scheme_closed", Boolean, False),  # whether labels outside the scheme are refused
    _required("scheme_token", Text, ""),  # changes with the scheme, so that processes can cache it
    _required("rename_revision", Integer, 0),  # counts renames and their undoing
)

# Groups of documents that were added or relabelled together, and can be undone together.
batches = Table(
    "batches",
    metadata,
    Column("id", Text, primary_key=True),
    _project_column(),
    _required("time", Double),
    _required("suspect", Boolean, False),
    Column("labelled_by", Text),  # "llm", or the name of the key that sent it; null if unknown
    Column("kind", Text),  # a `BatchKind`; null in revision 0001
    Column("file", Text),  # the name of the file that it came from
    Index("batches_by_project", "project_id"),
)

# What added documents hold, once for each distinct content.
contents = Table(
    "contents",
    metadata,
    _project_column(key=True),
    Column("hash", Text, primary_key=True),
    _required("state", Text),  # unfetched, unread, then ready or failed
    _required("extractor", Integer, 0),
    _required("attempts", Integer, 0),
    _required("leased_until", Double, 0),
    Column("error", Text),
    *_page_columns(),
    Column("html", LargeBinary),  # zlib
    Index("contents_by_state", "state", "project_id", "hash"),
)

# One row for each time that a batch sent a document. The newest row that is not a `repeat` is `current`.
documents = Table(
    "documents",
    metadata,
    _seq_column(),
    _project_column(),
    _required("id", Text),
    _required("id_hash", BigInteger),  # finds the copy in `collected`
    _required("current", Boolean),
    _required("labelled", Boolean),
    _required("batch_id", Text),
    _required("gave_labels", Boolean),  # false if the batch left the labels as they were; see `history`
    _required("origin", Text),  # the batch that gave the labels
    _required("checked", Boolean, False),  # whether a person has confirmed them since
    _required("hash", Text),
    _required("time", Double),  # when the content was given
    _required("labels", Text),  # a sorted JSON list, under the names of that time; see `renames`
    Column("confirms", Boolean),  # whether the labels include a job's prediction; null if there was none
    Column("judged", Double),  # when the labels were given
    Column("date", Double),
    Column("metadata", LargeBinary),
    _required("repeat", Boolean, False),  # the batch sent what was already stored; see `history`
    _required("reused", Boolean, False),  # a later job sent other content under this id, since evicted
    _required("last_rename", BigInteger, 0),  # the newest rename when the labels were given
    Index("documents_by_id", "project_id", "id", "current"),
    Index("documents_by_content", "project_id", "hash"),
    Index("documents_by_batch", "batch_id"),
    Index("documents_by_labels", "project_id", "current", "labelled"),
    Index("documents_in_order", "project_id", "current", "seq", "date", "time"),
    sqlite_autoincrement=True,  # readers resume after a `seq`, so an undone one must not come back
)

# One row for each category. Its `seq` and `label` survive renames and merges; see `documents.categories`.
categories = Table(
    "categories",
    metadata,
    _seq_column(),
    _project_column(),
    _required("label", Text),  # its path, under the names of that time
    _required("last_rename", BigInteger),  # the newest rename when it was stored
    Column("id", Text),  # a code or URI
    _required("description", Text),
    _required("aliases", Text),  # a JSON list
    _required("declared", Boolean),  # it was imported or added, and stays without documents
    _required("in_setting", Boolean, False),  # the `categories` setting lists it, so it stays too
    Column("merged_by", Text),  # the batch that merged it into another
    Index("categories_by_project", "project_id"),
)

# The log of renamed and merged categories; see `documents.categories`.
renames = Table(
    "renames",
    metadata,
    _seq_column(),
    _project_column(),
    Column("batch_id", Text),  # null for a rename that was undone, and for the one that undid it
    _required("time", Double),
    _required("labels", JSON),  # old label to new
    _required("documents", Integer),  # how many it changed
    Index("renames_in_order", "project_id", "seq"),
    sqlite_autoincrement=True,  # documents refer to a `seq`, so an undone one must not come back
)

# The documents of jobs, with their answers.
# No constraint here can fail halfway through a statement. If one could, SQLite would first copy each page
# that the statement touches to a temporary file, which takes a third of the time of collecting.
collected = Table(
    "collected",
    metadata,
    _seq_column(),
    Column("id_hash", BigInteger),
    _project_column(nullable=True, at_commit=True),
    Column("id", Text),
    Column("time", Double),
    Column("size", Integer),
    Column("model", Integer),
    Column("sure", Boolean),
    Column("label", Text),  # the best label, or the cluster's id
    Column("score", Double),
    Column("story", Text),  # its id, which merges keep current
    Column("hash", Text),  # the content hash of a submitted page, whose HTML is not kept
    Column("date", Double),
    Column("metadata", LargeBinary),
    *(Column(column.name, column.type) for column in _page_columns()),
    Column("labels", Text),  # the labels given, as a JSON list; null if there is none but `label`
    Column("label_bits", BigInteger),  # a Bloom filter of the labels; null if revision 0001 stored the row
    Index("collected_by_id", "id_hash", unique=True),
    # Searches read the later columns here. An index of their own would slow collecting down.
    Index("collected_in_order", "project_id", "time", "seq", "size", "date", "sure", "label_bits"),
    Index(
        "collected_by_story",
        "project_id",
        "story",
        sqlite_where=text("story IS NOT NULL"),
        postgresql_where=text("story IS NOT NULL"),
    ),
)

# What people see of each story. What articles are matched against is in the story log, in Redis.
stories = Table(
    "stories",
    metadata,
    _project_column(key=True),
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _required("name", Text),  # a typical headline
    _required("named_by", Text),  # the id of that headline's article, or empty
    Column("given_name", Text),  # by a person
    Column("terms", JSON(none_as_null=True)),
    _required("size", Integer),
    _required("first", Double),  # the dates of its articles
    _required("last", Double),
    _required("updated", Double),  # when an article last arrived
    _required("job", Text),  # the first job among the chunks that started the story
    _required("alerted", Boolean, False),
    Column("merged_into", BigInteger),  # always a story that is not merged itself
    Column("merge_pending", Boolean),  # true until the story log has the merge, then null
    Index("stories_by_arrival", "project_id", "merged_into", "updated"),
    Index(
        "pending_story_merges",
        "project_id",
        "merge_pending",
        sqlite_where=text("merge_pending IS NOT NULL"),
        postgresql_where=text("merge_pending IS NOT NULL"),
    ),
)

trainings = Table(
    "trainings",
    metadata,
    *_leased_columns(),
    _required("trigger", Text),
    Column("revision", BigInteger),
    Column("model", Integer),
    _required("documents", JSON, dict),
    _required("metrics", JSON, dict),
    Column("suspects", JSON),
    Index("trainings_by_project", "project_id", "created"),
    Index("trainings_by_status", "status"),
    Index(
        "one_queued_training",
        "project_id",
        "trigger",
        unique=True,
        sqlite_where=text("status = 'queued'"),
        postgresql_where=text("status = 'queued'"),
    ),
)

analyses = Table(
    "analyses",
    metadata,
    *_leased_columns(),
    _required("type", Text),
    _required("options", JSON),
    Column("documents", Integer),
    Column("format", Integer),  # of the result
    Column("files", LargeBinary),  # JSON: what the request brought to read, until the analysis ends
    Column("result", LargeBinary),  # JSON
    Column("read", LargeBinary),  # the `id_hash` of each document that it read; null in revision 0001
    Index("analyses_by_project", "project_id", "created"),
    Index("analyses_by_status", "status"),
)

# Model versions. Their files are in the model registry.
versions = Table(
    "versions",
    metadata,
    _project_column(key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    _required("checksum", Text),  # of card.json, which holds the other files' checksums
    _required("state", Text, "sound"),  # or damaged, or retired: pruned, its files not yet removed
    _required("created", Double),
    Column("promoted", Double),
    Column("retired", Double),
    _required("baseline", Boolean, False),  # the gate compares with nothing promoted before this one
    _required("profile", Text),
    _required("recipe", Text),  # its training settings, from `projects.encode_config`
    _required("extent", JSON, list),  # a `corpus.Extent`
    _required("fingerprint", Text),  # a hash of what it was trained on; see also `trainings.IMPORTED`
    _required("metrics", JSON),
    _required("report", JSON),
    Column("members", JSON),  # cluster id to document ids
    Column("scheme", JSON),  # of an imported version: the categories that its promotion adds to the project
    _required("taken_out", Integer, 0),  # documents that it learnt from, whose batch has since been taken out
)

# Each project's review queue, as active learning last built it.
reviews = Table(
    "reviews",
    metadata,
    _project_column(key=True),
    _required("wanted", Boolean),
    _required("basis", Text),  # what the queue was built from
    _required("built", Double),
    _required("items", JSON),
    Column("reserved", JSON),  # document id to the reviewer who has it, and until when
)

# A project's LLM endpoint: its key, the day's calls, and how the last calls went.
llm_endpoints = Table(
    "llm_endpoints",
    metadata,
    _project_column(key=True),
    Column("key", Text),  # apart from the settings, so that nothing which shows or copies them has it
    _required("day", Integer, 0),  # since 1970, in UTC
    _required("calls", Integer, 0),  # on that day
    Column("training", Text),  # the one that started the latest round
    _required("waits_until", Double, 0),  # when that training stops waiting for the round
    _required("retry_at", Double, 0),
    _required("failures", Integer, 0),  # in a row
    Column("error", Text),
    Column("gave_up", Double),  # when a round was abandoned, if no call has succeeded since
    _required("exhausted", Boolean, False),  # the last training found no document to ask about
)

# The documents of the current round, and those for which the LLM gave no usable label.
llm_questions = Table(
    "llm_questions",
    metadata,
    _project_column(key=True),
    Column("hash", Text, primary_key=True),  # of the text
    _required("state", Text),  # waiting, then answered or dropped
    _required("time", Double),
    _required("rank", Integer),  # within the round
    Column("document_id", Text),  # null once dropped
    Column("labels", JSON),  # the shortlist, if any, and then the answer
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _project_column(nullable=True),
    Column("hash", Text, nullable=False, unique=True),
    _required("scope", Text),
    _required("name", Text),
)

# Webhook events that wait to be sent.
events = Table(
    "events",
    metadata,
    _seq_column(),
    _project_column(),
    _required("id", Text),
    _required("body", Text),
    Index("events_in_order", "project_id", "seq"),
)

# Webhooks whose last call failed, and when to retry.
failed_deliveries = Table(
    "failed_deliveries",
    metadata,
    _project_column(key=True),
    Column("subject", Text, primary_key=True),  # results or events
    _required("url", Text),
    _required("failures", Integer),
    _required("retry_at", Double),
    _required("error", Text),
)

feeds = Table(
    "feeds",
    metadata,
    Column("id", Text, primary_key=True),  # a hash, since a URL can be too long for an index
    _project_column(),
    _required("polled", Double),
    _required("validators", JSON, dict),  # the headers that make the next request conditional
    _required("failures", Integer),
    Column("error", Text),
)

# The entries that each feed has listed.
feed_entries = Table(
    "feed_entries",
    metadata,
    _seq_column(),
    _project_column(),
    Column("feed_id", Text, ForeignKey("feeds.id", ondelete="CASCADE"), nullable=False),
    _required("key", Text),
    _required("seen", Double),
    _required("waiting", Boolean),
    Column("job", Text),  # the idempotency key that it is submitted under
    Column("document", LargeBinary),  # while it waits
    Column("fingerprint", Text),  # tells apart entries that share a key; null if revision 0001 stored it
    Column("document_id", Text),  # a hash of the id that it is submitted under
    Index("entries_by_document", "project_id", "document_id"),
    Index("entries_by_feed", "feed_id", "seen"),
    Index("entries_by_key", "project_id", "key"),
    Index("waiting_entries", "waiting", "project_id", "seq"),
)
