"""Stores rounds of questions to the LLM. A round is the documents that it is asked to label for a training.

A trainer opens the round, a fetcher makes the calls, and a trainer closes it and stores the labels. A
question names its document and holds none of its text, so a document that has been erased or labelled in the
meantime is not sent.
"""

import itertools
import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, literal, null, select, update

from classmark.messages.llm import LLM, LlmSettings
from classmark.messages.projects import DAY
from classmark.messages.validation import ValidDocument
from classmark.schemes import Scheme
from classmark.server.store import projects, tables
from classmark.server.store.documents import batches, categories, contents, corpus
from classmark.server.store.documents.additions import Entry
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.documents.listing import ONLY_COLLECTED, WITH_CONTENT
from classmark.server.store.llm import endpoints
from classmark.server.store.tables import collected, documents, llm_questions

CALL_SECONDS = 120  # a local model may first have to be loaded
CALLS_AT_ONCE = 4
MAX_FAILURES = 4  # in a row, before the round is abandoned
MAX_RETRY_SECONDS = 60  # a training does not wait for a longer Retry-After
WAIT_SECONDS = CALL_SECONDS + MAX_RETRY_SECONDS + 20  # how long a round stays open with no call made
DROPPED_SECONDS = 30 * DAY  # until a document that got no label may be asked about again
MAX_COLLECTED = 20_000


class Question(NamedTuple):
    """A document to ask about, the labels to choose from, and whether it may get several."""

    document: CorpusDocument
    offered: list[str]
    multi_label: bool


class Calls(NamedTuple):
    """Questions that have been counted against the budget, and are to be asked at the same time."""

    llm: LlmSettings
    key: str | None
    questions: list[Question]


class Outcome(NamedTuple):
    """How one call ended."""

    labels: list[str] | None  # empty if the document is to be dropped, and None if it is to be asked again
    error: str | None = None
    is_lasting: bool = False  # whether the error would recur in any call, so the round must end
    retry_after: float = 0


def text_hash(document: CorpusDocument) -> str:
    """Return a hash that the copies of a text share, whether they were added or collected."""
    return str(contents.of_extracted(document)["hash"])


def candidates(
    db: Connection, project_id: str, labelled: Sequence[CorpusDocument]
) -> Iterator[CorpusDocument]:
    """Iterate over the documents that the LLM may be asked about, each text once."""
    seen = {
        *map(text_hash, labelled),
        *db.scalars(select(llm_questions.c.hash).filter_by(project_id=project_id)),
    }
    declined = left_unlabelled_by_people(db, project_id)
    added = corpus.added(db, project_id, labelled=False)
    for document in itertools.chain(added, corpus.collected_only(db, project_id, most=MAX_COLLECTED)):
        if document.id not in declined and (found := text_hash(document)) not in seen:
            seen.add(found)
            yield document


def start(db: Connection, project_id: str, training_id: str, questions: Sequence[Question]) -> None:
    """Open a round. The training is not claimed again until it ends. The caller locks the project."""
    now = time.time()
    rows = [
        {
            "hash": text_hash(document),
            "rank": rank,
            "document_id": document.id,
            "labels": {"offered": offered, "multi_label": multi_label},
        }
        for rank, (document, offered, multi_label) in enumerate(questions)
    ]
    db.execute(insert(llm_questions).values(project_id=project_id, state="waiting", time=now), rows)
    endpoints.set_columns(
        db, project_id, training=training_id, waits_until=now + WAIT_SECONDS, failures=0, exhausted=False
    )


def reserve_calls(db: Connection, project_id: str) -> Calls | None:
    """Return the next questions to ask, counting them against the daily budget before the calls are made.

    Return None if no call may be made now. If no questions or no budget are left, the round also ends.
    """
    llm, now = projects.lock(db, project_id).settings.llm, time.time()
    endpoint = endpoints.find(db, project_id)
    if llm is None or not endpoint.retry_at <= now < endpoint.waits_until:
        return None
    waiting = select(llm_questions).filter_by(project_id=project_id, state="waiting").order_by("rank")
    while rows := db.execute(waiting.limit(min(CALLS_AT_ONCE, endpoint.calls_left(llm)))).all():
        if endpoint.failures or rows[0].rank == 0:  # one call is enough to find that the endpoint is away
            rows = rows[:1]
        found = _still_unlabelled(db, project_id, {row.document_id: row.hash for row in rows})
        gone = llm_questions.c.hash.in_([row.hash for row in rows if row.document_id not in found])
        db.execute(delete(llm_questions).filter_by(project_id=project_id).where(gone))
        if found:
            calls = endpoint.calls_today + len(found)
            endpoints.set_columns(
                db, project_id, day=endpoints.today(), calls=calls, waits_until=now + WAIT_SECONDS
            )
            questions = [
                Question(found[row.document_id], **row.labels) for row in rows if row.document_id in found
            ]
            return Calls(llm=llm, key=endpoints.key(db, project_id), questions=questions)
    _end(db, project_id)
    return None


def record(db: Connection, project_id: str, calls: Calls, outcomes: Sequence[Outcome]) -> None:
    """Keep the answers of some calls. After failures, set when to call again, or abandon the round."""
    llm, now = projects.lock(db, project_id).settings.llm, time.time()
    if llm is None or (llm.url, llm.model) != (calls.llm.url, calls.llm.model):
        return
    for question, outcome in zip(calls.questions, outcomes, strict=True):
        mine = update(llm_questions).filter_by(project_id=project_id, hash=text_hash(question.document))
        if outcome.labels:
            db.execute(mine.values(state="answered", labels=outcome.labels))
        elif outcome.labels is not None:
            db.execute(mine.values(state="dropped", document_id=None, labels=None))

    worst = max(outcomes, key=lambda outcome: (outcome.is_lasting, outcome.retry_after))
    if all(outcome.error for outcome in outcomes):
        failures = endpoints.find(db, project_id).failures + 1
        backoff = 0 if worst.labels is not None else 2 ** (failures - 2)
    else:
        failures = backoff = 0
        endpoints.set_columns(db, project_id, gave_up=None)
    retry_after = max(outcome.retry_after for outcome in outcomes)
    endpoints.set_columns(db, project_id, failures=failures, retry_at=now + max(retry_after, backoff))
    if worst.is_lasting or failures >= MAX_FAILURES or retry_after > MAX_RETRY_SECONDS:
        _abandon(db, project_id, worst.error)


def close(db: Connection, project_id: str) -> None:
    """Store the latest round's answers as one batch of labels. The caller locks the project.

    An answer is thrown away if a person has labelled its document since, or its category has gone.
    """
    mine = llm_questions.c.project_id == project_id
    if 0 < endpoints.find(db, project_id).waits_until < time.time():
        _abandon(db, project_id, "No fetcher made the calls in time.")
    _end(db, project_id)
    answers = db.execute(select(llm_questions).where(mine, llm_questions.c.state == "answered")).all()
    found = _still_unlabelled(db, project_id, {row.document_id: row.hash for row in answers})
    scheme = categories.load(db, project_id)
    entries = [
        Entry(position, ValidDocument(row.document_id), labels)
        for position, row in enumerate(answers)
        if row.document_id in found and (labels := _present_labels(scheme, row.labels))
    ]
    if entries:
        batches.add(db, project_id, entries, prefer_added=True, labelled_by=LLM)
    is_done = (llm_questions.c.state != "dropped") | (llm_questions.c.time < time.time() - DROPPED_SECONDS)
    db.execute(delete(llm_questions).where(mine, is_done))


def _end(db: Connection, project_id: str) -> None:
    """End the open round, which lets its training go on."""
    db.execute(delete(llm_questions).filter_by(project_id=project_id, state="waiting"))
    endpoints.set_columns(db, project_id, waits_until=0)


def _abandon(db: Connection, project_id: str, error: str | None) -> None:
    endpoints.set_columns(db, project_id, error=error, gave_up=time.time(), failures=MAX_FAILURES)
    _end(db, project_id)


def _present_labels(scheme: Scheme, labels: Sequence[str]) -> list[str]:
    present = (label if scheme.get(label) else scheme.successor(label) for label in labels)
    return sorted(set(filter(None, present)))


def _still_unlabelled(db: Connection, project_id: str, hashes: dict[str, str]) -> dict[str, CorpusDocument]:
    """Return the documents that still have the text of their hash, and that nobody has labelled, by id."""
    ids, text_columns = list(hashes), ("title", "url", "fields", "text")
    added = (
        select(*documents.c["seq", "id", "labels", "origin", "date"], *tables.contents.c[text_columns])
        .select_from(WITH_CONTENT)
        .where(with_ids(documents, project_id, ids), documents.c.current, ~documents.c.labelled)
    )
    from_jobs = select(*collected.c["seq", "id"], literal("[]"), null(), *collected.c["date", *text_columns])
    from_jobs = from_jobs.where(with_ids(collected, project_id, ids), ONLY_COLLECTED)
    declined = left_unlabelled_by_people(db, project_id, ids)
    found = [CorpusDocument(*row) for query in (added, from_jobs) for row in db.execute(query)]
    return {one.id: one for one in found if one.id not in declined and text_hash(one) == hashes[one.id]}


def left_unlabelled_by_people(
    db: Connection, project_id: str, ids: Collection[str] | None = None
) -> set[str]:
    """Return the ids of the documents whose labels a person has removed, or confirmed to be none."""
    earlier = documents.alias()
    had_labels = select(earlier.c.seq).where(
        *(earlier.c[name] == documents.c[name] for name in ("project_id", "id", "hash")), earlier.c.labelled
    )
    among = documents.c.project_id == project_id if ids is None else with_ids(documents, project_id, ids)
    query = select(documents.c.id).where(among, documents.c.current, ~documents.c.labelled)
    return set(db.scalars(query.where(documents.c.checked | had_labels.exists())))
