"""A document that a worker has claimed, and how its answer becomes a result and a database row."""

from datetime import datetime

import msgspec

from classmark.messages.jobs import Failure, Neighbour, Result
from classmark.messages.validation import ValidDocument
from classmark.server.ledger.job_spec import Chunk
from classmark.server.store.documents.collection import CollectedDocument, id_hash, stored_labels
from classmark_engine.contract import Answer
from classmark_engine.page import Content, Page
from classmark_worker import pages

_encode = msgspec.json.Encoder().encode


class Item(msgspec.Struct, gc=False):
    """A document that a worker is answering.

    The calls in its methods pass at most 15 keyword arguments each, since CPython is slower with more.
    """

    position: int  # in the claim
    chunk: Chunk
    index: int  # in the job
    document: ValidDocument
    content: Content = ""

    @property
    def date(self) -> float | None:
        """The document's own date, or else the one that its page states."""
        if self.document.date is None and isinstance(self.content, Page):
            return self.content.published
        return self.document.date

    @property
    def event_time(self) -> float:
        """The article's time for story tracking: the earlier of its date, if any, and its job's arrival."""
        date, arrival = self.date, self.chunk.accepted
        return arrival if date is None else min(date, arrival)

    def encode_result(
        self,
        time: datetime,
        model: int | None,
        answer: Answer,
        similar: list[Neighbour] | None = None,
        error: Failure | None = None,
    ) -> bytes:
        """The document's result, as the JSON that is published."""
        chunk, document, content = self.chunk, self.document, self.content
        spec, fetched = chunk.spec, chunk.page
        title, text = (document.title, content) if isinstance(content, str) else (content.title, content.text)
        result = Result(
            project=spec.project,
            job=chunk.job,
            index=self.index,
            id=document.id,
            time=time,
            status="error" if error else "ok" if answer.sure else "unsure",
            model=model,
            labels=answer.labels,
            scores=answer.scores,
            cluster=answer.cluster,
            duplicate_of=answer.duplicate_of,
            url=document.url or None,
            title=title or None,
            metadata=msgspec.Raw(document.metadata) if document.metadata else None,
        )
        if error or fetched or spec.include or answer.rule is not None:
            result = msgspec.structs.replace(
                result,
                error=error,
                final_url=fetched.final_url if fetched else None,
                text=text if "text" in spec.include and not error else None,
                explanation=answer.explanation,
                reason=answer.reason,
                similar=similar,
                rule=answer.rule,
                language=_language(content) if "language" in spec.include and not error else None,
            )
        return _encode(result)

    def collected_row(self, model: int | None, answer: Answer, label: str, score: float) -> CollectedDocument:
        """The row under which the document is stored, with its best label and that label's score."""
        spec, document, page = self.chunk.spec, self.document, self.content
        title, url, fields, text = document.title, document.url, None, document.text
        if isinstance(page, Page) and (document.html or self.chunk.page):
            title, url, fields, text = page.title, page.url, pages.other_fields(page, page.title), page.text
        size = len(text) if text.isascii() else len(text.encode())
        if title or url or fields:
            size += len(f"{title}{url}{fields or ''}".encode())
        row = CollectedDocument(
            id_hash(spec.project_id, document.id),
            spec.project_id,
            document.id,
            self.chunk.accepted,
            size=size + len(document.metadata or b""),
            model=model,
            sure=answer.sure,
            label=label,
            score=score,
            story=str(answer.cluster["id"]) if answer.cluster and spec.tracks_stories else None,
            hash=(document.id if document.id_is_hash else document.content_hash()) if document.html else None,
            date=self.date if fields else document.date,
            metadata=document.metadata,
            title=title,
            url=url,
            fields=fields,
            text=text,
        )
        row.labels, row.label_bits = stored_labels(label, *(answer.labels or ()))
        return row


def _language(content: Content) -> str | None:
    from classmark_engine.text.language import language_of  # slow to load, and seldom asked for

    return language_of(content)


def best_guess(answer: Answer) -> tuple[str, float]:
    """The best label or the cluster's id, and its score."""
    if answer.scores:
        return answer.scores[0]["label"], answer.scores[0]["score"]
    assert answer.cluster
    return str(answer.cluster["id"]), answer.cluster["score"]
