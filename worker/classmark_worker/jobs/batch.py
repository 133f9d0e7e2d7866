"""One batch of leased documents, from raw JSON to published results."""

import collections
import contextlib
import functools
import time
from collections.abc import Sequence

import structlog

from classmark.errors import Invalid, NotFound
from classmark.messages import validation
from classmark.messages.base import moment
from classmark.messages.jobs import Failure, Neighbour
from classmark.server.ledger import activity, queues
from classmark.server.ledger.job_spec import Chunk, Onward
from classmark.server.registry import Damaged
from classmark.server.services import Services
from classmark.server.store.documents import collection
from classmark.server.store.training import versions
from classmark_engine.contract import Answer, EngineError
from classmark_engine.extraction import NoContent
from classmark_worker import artifacts, pages
from classmark_worker.jobs import deadline, similar, stories
from classmark_worker.jobs.items import Item, best

CANCELLED = Failure("cancelled", "The job was cancelled before this document was started.", True)
CRASHED = Failure("worker_crashed", "This document stopped its worker again and again.", False)

log = structlog.get_logger()


class Batch:
    """Its chunks share one order, so one model answers them all."""

    def __init__(self, services: Services, chunks: Sequence[Chunk]) -> None:
        self.services, self.chunks, self.order = services, chunks, chunks[0].order
        self.time = moment(time.time())
        self.counts: collections.Counter[str] = collections.Counter()
        # Until a document has its outcome, that is to be queued again.
        self.outcomes: list[bytes | Onward] = []
        for chunk in chunks:
            self.outcomes += [Onward("assign", chunk.page)] * len(chunk.documents)

    def run(self) -> None:
        items = self._read()
        try:
            if self.order.kind == "stories" and items:
                self._join_stories(items)
                return
            self._record(items, self._score(items) if items else [])
        except Damaged as error:
            log.error(
                "a model is damaged", project=self.order.project, model=self.order.model, cause=str(error)
            )
            self._report_damage()
            failure = Failure(
                "model_damaged", f"Model {self.order.model} cannot serve: {error}. Submit again.", True
            )
            self._fail_all(items, failure)
        except EngineError as error:
            self._fail_all(items, Failure("model_unavailable", str(error), True))
        self._settle()

    def _read(self) -> list[Item]:
        """The documents that have something to score; the others get their outcome here."""
        items, position = [], -1
        for chunk in self.chunks:
            verdict = CANCELLED if chunk.cancelled else CRASHED if chunk.deaths > queues.MOST_DEATHS else None
            verdict = verdict or (chunk.page.error if chunk.page else None)
            for index, raw in enumerate(chunk.documents, chunk.first):
                position += 1
                try:
                    document = validation.parse(raw)
                    if not document.has_content:
                        raise validation.empty()
                except Invalid as error:
                    self._fail(
                        Item(position, chunk, index, validation.salvage(raw)),
                        Failure(error.code, error.detail, False),
                    )
                    continue
                item = Item(position, chunk, index, document)
                if verdict:
                    self._fail(item, verdict)
                elif document.html or chunk.page:
                    items += self._read_page(item)
                elif document.needs_fetch:
                    self.outcomes[position] = Onward("fetch")
                else:
                    item.content = pages.plain(document.text, document.title, document.url)
                    items.append(item)
        return items

    def _read_page(self, item: Item) -> list[Item]:
        document, fetched = item.document, item.chunk.page
        html, url = (
            (fetched.html, fetched.final_url or document.url) if fetched else (document.html, document.url)
        )
        pages.prepare()
        try:
            with deadline.limited(functools.partial(self._give_up_on, item)):
                item.content = pages.read(html, document.title, url)
        except NoContent as error:
            self._fail(item, Failure(error.code, str(error), False))
            return []
        return [item]

    def _give_up_on(self, item: Item) -> None:
        self._fail(item, deadline.OVERDUE)
        self._settle()

    def _score(self, items: list[Item]) -> list[Answer]:
        order = self.order
        model = artifacts.scorer(
            self.services.registry, order.kind, order.project, order.model, order.checksum
        )
        contents = [item.content for item in items]
        return model.assign(contents, precision=order.precision, explain="explanation" in order.include)

    def _join_stories(self, items: list[Item]) -> None:
        with stories.tracking(self.services.ledger, self.order) as state:
            contents, ids = [item.content for item in items], [item.document.id for item in items]
            if self.order.trial:
                self._record(items, state.tracker.peek(contents, ids, time.time()))
                self._settle()
            else:
                answers, record = state.tracker.assign(contents, ids, time.time())
                self._record(items, answers)
                state.position = self._settle(record)

    def _record(self, items: list[Item], answers: list[Answer]) -> None:
        """Collect before publishing, so that a correction works as soon as the result can be seen."""
        order = self.order
        for answer in answers if order.cluster_names else ():
            if cluster := answer.cluster:
                cluster["name"] = order.cluster_names.get(cluster["id"], cluster["name"])
        nearest: Sequence[list[Neighbour] | None] = [None] * len(items)
        if "similar" in order.include:
            asked = [(item.document.id, item.content) for item in items]
            nearest = similar.nearest(self.services, order.project_id, asked)
        rows, labels = [], []
        for item, answer, near in zip(items, answers, nearest, strict=True):  # one pass, while each is cached
            label, score = best(answer)
            labels.append(label)
            self.outcomes[item.position] = item.result(self.time, answer, near)
            if order.collect:
                rows.append(item.collected(answer, label, score))
        collection.keep(self.services.database, rows)
        sure = sum(answer.sure for answer in answers)
        self.counts.update(ok=sure, unsure=len(answers) - sure)
        self.counts[activity.NEW_WORDS] = round(1000 * sum(answer.novelty for answer in answers))
        if order.kind != "stories":  # their ids are without number
            self.counts.update(
                {activity.LABEL + label: n for label, n in collections.Counter(labels).items()}
            )

    def _fail(self, item: Item, failure: Failure) -> None:
        self.outcomes[item.position] = item.result(self.time, Answer(False), error=failure)
        self.counts["error"] += 1

    def _fail_all(self, items: list[Item], failure: Failure) -> None:
        for item in items:
            self._fail(item, failure)

    def _report_damage(self) -> None:
        with contextlib.suppress(NotFound), self.services.database.begin() as db:  # or the project is gone
            versions.mark_damaged(db, self.order.project_id, self.order.model or 0)

    def _settle(self, story_record: bytes = b"") -> str | None:
        link, counts = self.services.ledger, +self.counts
        position = queues.settle(
            link, "assign", self.chunks, self.outcomes, counts=counts, story_record=story_record
        )
        log.info(
            "the lease had passed on" if position is None else "results published",
            project=self.order.project,
            jobs=list(dict.fromkeys(chunk.job for chunk in self.chunks)),
            **{status: counts[status] for status in activity.STATUSES},
        )
        return position
