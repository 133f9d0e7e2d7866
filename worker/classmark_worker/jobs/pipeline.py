"""The steps that a worker takes with claimed documents: parse, extract, score, store and publish."""

import collections
import functools
import time
from collections.abc import Sequence

import structlog

from classmark.errors import Invalid
from classmark.messages import validation
from classmark.messages.base import utc_datetime
from classmark.messages.jobs import Failure, Neighbour
from classmark.server.ledger import activity, queues
from classmark.server.ledger.job_spec import Chunk, Requeue
from classmark.server.registry import Damaged
from classmark.server.services import Services
from classmark.server.store.documents import collection
from classmark_engine.contract import Answer, EngineError
from classmark_engine.extraction import NoContent
from classmark_worker import pages
from classmark_worker.jobs import deadline, models, similar, stories
from classmark_worker.jobs.items import Item, best_guess

CANCELLED = Failure("cancelled", "The job was cancelled before this document was started.", retryable=True)
CRASHED = Failure("worker_crashed", "This document stopped its worker again and again.", retryable=False)

log = structlog.get_logger()


class Pipeline:
    """Answers the documents of some leased chunks. They share one job spec, so one model answers them all."""

    def __init__(self, services: Services, chunks: Sequence[Chunk]) -> None:
        self._services, self._chunks, self._spec = services, chunks, chunks[0].spec
        self._time, self._version = utc_datetime(time.time()), self._spec.model
        self._counts: collections.Counter[str] = collections.Counter()
        # A document that gets no other outcome is queued again.
        self._outcomes: list[bytes | Requeue] = []
        for chunk in chunks:
            self._outcomes += [Requeue("assign", chunk.page)] * len(chunk.documents)

    def run(self) -> None:
        """Give each document its result, or send it to be fetched, and end the lease."""
        items = self._read_documents()
        try:
            if self._spec.tracks_stories and items:
                self._assign_stories(items)
                return
            self._record_answers(items, self._score(items) if items else [])
        except Damaged as error:
            log.error("a model is damaged", project=self._spec.project, model=self._version, cause=str(error))
            message = f"Model {self._version} cannot serve: {error}. Submit again."
            self._fail_all(items, Failure("model_damaged", message, retryable=True))
        except EngineError as error:
            self._fail_all(items, Failure("model_unavailable", str(error), retryable=True))
        self._settle()

    def _read_documents(self) -> list[Item]:
        """Parse the documents, and return those that are ready to be scored.

        Each of the others gets an error result here, or is marked for the fetch queue.
        """
        items, position = [], -1
        for chunk in self._chunks:
            failure = CANCELLED if chunk.cancelled else CRASHED if chunk.deaths > queues.MAX_DEATHS else None
            failure = failure or (chunk.page.error if chunk.page else None)
            for index, raw in enumerate(chunk.documents, chunk.first):
                position += 1
                try:
                    document = validation.parse(raw)
                    if not document.has_content:
                        raise validation.empty()
                except Invalid as error:
                    self._fail(
                        Item(position, chunk, index, validation.recover_id_and_metadata(raw)),
                        Failure(error.code, error.detail, retryable=False),
                    )
                    continue
                item = Item(position, chunk, index, document)
                if failure:
                    self._fail(item, failure)
                elif document.html or chunk.page:
                    items += self._extract_page(item)
                elif document.needs_fetch:
                    self._outcomes[position] = Requeue("fetch")
                else:
                    item.content = pages.from_text(document.text, document.title, document.url)
                    items.append(item)
        return items

    def _extract_page(self, item: Item) -> list[Item]:
        """Set the item's content from its HTML and return `[item]`, or fail it and return `[]` if empty."""
        document, fetched = item.document, item.chunk.page
        html, url = (
            (fetched.html, fetched.final_url or document.url) if fetched else (document.html, document.url)
        )
        pages.compile_extractor()
        try:
            with deadline.limited(functools.partial(self._give_up_on, item)):
                item.content = pages.extract_page(html, document.title, url)
        except NoContent as error:
            self._fail(item, Failure(error.code, str(error), retryable=False))
            return []
        return [item]

    def _give_up_on(self, item: Item) -> None:
        self._fail(item, deadline.OVERDUE)
        self._settle()

    def _score(self, items: list[Item]) -> list[Answer]:
        spec = self._spec
        model = models.for_job(self._services, spec)
        self._version = model.version
        return model.scorer.assign(
            [pages.with_metadata(item.content, item.document.metadata) for item in items],
            precision=spec.precision,
            explain="explanation" in spec.include,
            top=spec.top,
        )

    def _assign_stories(self, items: list[Item]) -> None:
        """Assign each article to a story, add the model's labels if the project has a model, and publish."""
        labelled = self._score(items) if self._spec.has_model else None
        with stories.story_claim(self._services, self._spec) as claim:
            answers = claim.answer(items)
            if labelled:
                for labels, story in zip(labelled, answers, strict=True):
                    if story.cluster and story.cluster["id"]:  # a trial (dry run) starts no story
                        labels.cluster, labels.duplicate_of = story.cluster, story.duplicate_of
            self._record_answers(items, labelled or answers)
            claim.send_alerts()
            settled = self._settle(story_record=claim.record, story_log_end=claim.log_end)
            claim.published(settled)
        # If an erasure changed the story log meanwhile, nothing was published but the lease is still held.
        if settled is None:
            queues.hand_back(self._services.ledger, "assign", self._chunks)

    def _record_answers(self, items: list[Item], answers: list[Answer]) -> None:
        """Encode the results and, if the job collects its documents, store them in the database.

        They are stored before the results are published, so that whoever sees a result can correct its label.
        """
        spec, version = self._spec, self._version
        for answer in answers if spec.cluster_names else ():
            if cluster := answer.cluster:
                cluster["name"] = spec.cluster_names.get(cluster["id"], cluster["name"])
        nearest: Sequence[list[Neighbour] | None] = [None] * len(items)
        if "similar" in spec.include:
            asked = [(item.document.id, item.content) for item in items]
            nearest = similar.nearest(self._services, spec.project_id, asked)
        rows, labels = [], list[str]()
        for item, answer, near in zip(items, answers, nearest, strict=True):  # one pass, for the CPU cache
            label, score = best_guess(answer)
            labels += answer.labels or (label,)
            self._outcomes[item.position] = item.encode_result(self._time, version, answer, near)
            if spec.collect:
                rows.append(item.collected_row(version, answer, label, score))
        collection.store_collected(self._services.database, rows)
        sure = sum(answer.sure for answer in answers)
        self._counts.update(ok=sure, unsure=len(answers) - sure)
        self._counts[activity.NEW_WORDS] = round(1000 * sum(answer.novelty for answer in answers))
        if spec.has_model:  # story ids are not counted, since their number grows without limit
            self._counts.update(
                {activity.LABEL + label: n for label, n in collections.Counter(labels).items()}
            )

    def _fail(self, item: Item, failure: Failure) -> None:
        result = item.encode_result(self._time, self._version, Answer(sure=False), error=failure)
        self._outcomes[item.position] = result
        self._counts["error"] += 1

    def _fail_all(self, items: list[Item], failure: Failure) -> None:
        for item in items:
            self._fail(item, failure)

    def _settle(self, story_record: bytes = b"", story_log_end: str = "") -> str | None:
        counts = +self._counts
        settled = queues.settle(
            self._services.ledger,
            "assign",
            self._chunks,
            self._outcomes,
            counts=counts,
            story_record=story_record,
            story_log_end=story_log_end,
        )
        log.info(
            "results dropped; the documents are answered again" if settled is None else "results published",
            project=self._spec.project,
            jobs=list(dict.fromkeys(chunk.job for chunk in self._chunks)),
            **{status: counts[status] for status in activity.STATUSES},
        )
        return settled
