"""A job's document, and what its answer makes of it: a result and a collected row."""

from datetime import datetime

import msgspec

from classmark.messages.jobs import Failure, Neighbour, Result
from classmark.messages.validation import Clean
from classmark.server.ledger.job_spec import Chunk
from classmark.server.store.documents.collection import Collected, id_hash
from classmark_engine.contract import Answer
from classmark_engine.page import Content, Page
from classmark_worker import pages

_encode = msgspec.json.Encoder().encode


class Item(msgspec.Struct, gc=False):
    position: int  # in the batch
    chunk: Chunk
    index: int  # in the job
    document: Clean
    content: Content = ""

    def result(
        self,
        time: datetime,
        answer: Answer,
        similar: list[Neighbour] | None = None,
        error: Failure | None = None,
    ) -> bytes:
        order, document, content, fetched = self.chunk.order, self.document, self.content, self.chunk.page
        title, text = (document.title, content) if isinstance(content, str) else (content.title, content.text)
        result = Result(
            order.project,
            self.chunk.job,
            self.index,
            document.id,
            time,
            "error" if error else "ok" if answer.sure else "unsure",
            order.model,
            answer.labels,
            answer.scores,
            answer.cluster,
            answer.duplicate_of,
            error,
            document.url or None,
            fetched.final_url if fetched else None,
            title or None,
            msgspec.Raw(document.metadata) if document.metadata else None,
            text if "text" in order.include and not error else None,
            answer.explanation,
            similar,
        )
        return _encode(result)

    def collected(self, answer: Answer, label: str, score: float) -> Collected:
        order, document, page = self.chunk.order, self.document, self.content
        title, url, fields, text = document.title, document.url, None, document.text
        if isinstance(page, Page) and (document.html or self.chunk.page):
            title, url, fields, text = page.title, page.url, pages.other_fields(page, page.title), page.text
        size = len(text) if text.isascii() else len(text.encode())
        if title or url or fields:
            size += len(f"{title}{url}{fields or ''}".encode())
        return Collected(
            id_hash(order.project_id, document.id),
            order.project_id,
            document.id,
            self.chunk.accepted,
            size + len(document.metadata or b""),
            order.model,
            answer.sure,
            label,
            score,
            answer.cluster["name"] if answer.cluster and order.kind == "stories" else None,
            document.content_hash() if document.html else None,
            document.date,
            document.metadata,
            title,
            url,
            fields,
            text,
        )


def best(answer: Answer) -> tuple[str, float]:
    """The best label or the cluster's id, and its score."""
    if answer.cluster:
        return str(answer.cluster["id"]), answer.cluster["score"]
    assert answer.scores
    return answer.scores[0]["label"], answer.scores[0]["score"]
