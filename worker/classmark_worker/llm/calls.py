"""Sends each round's documents to the LLM. It runs in the fetcher, so that no trainer waits for replies."""

import asyncio
import functools
import time

import httpx
import structlog
from cachetools import LRUCache

from classmark.schemes import Scheme
from classmark.server.services import Services
from classmark.server.store.documents import categories
from classmark.server.store.llm import endpoints, rounds
from classmark.server.store.llm.rounds import Calls, Outcome, Question
from classmark_engine.text.fields import body
from classmark_worker import pages
from classmark_worker.llm import protocol
from classmark_worker.outbound.http import exchange, urls
from classmark_worker.outbound.http.failures import FetchError, status_error
from classmark_worker.outbound.periodic import PeriodicTask, run_periodic
from classmark_worker.outbound.storage import transact

REPLY_BYTES = 1 << 20
_ABOUT_THE_DOCUMENT = (400, 413, 422)  # as when it is too long for the model, or a content filter objects
# An error's body is never shown, since some endpoints quote the key in it.
_ADVICE = {
    400: "Check that the model accepts a JSON schema, and has room for the prompt.",
    401: "Check the key.",
    403: "Check the key.",
    404: "Check the model's name, and the URL, which usually ends in /v1.",
}

log = structlog.get_logger()
# The (URL, model) pairs that refuse a `temperature`, as reasoning models do.
_fixed_temperature = LRUCache[tuple[str, str], bool](1000)


def run(services: Services) -> None:
    """Make calls until no round is open, or until shutdown."""

    async def call_all() -> None:
        async with exchange.open_pool(services.environment.fetch_allow) as pool:
            await run_periodic(services.ledger, LlmCaller(services, pool).due)

    asyncio.run(call_all())


class LlmCaller:
    """Asks each project's LLM to label the waiting documents, one per call, and records the outcomes."""

    def __init__(self, services: Services, pool: exchange.Pool) -> None:
        self._database, self._pool = services.database, pool

    def due(self) -> list[PeriodicTask] | None:
        """Return a task for each open round that is not waiting to retry, or None if no round is open."""
        with self._database.connect() as db:
            retry_times = endpoints.open_rounds(db)
        tasks = [
            PeriodicTask(f"llm:{project_id}", project_id, "", functools.partial(self.ask_next, project_id))
            for project_id, retry_at in retry_times.items()
            if retry_at <= time.time()
        ]
        return tasks if retry_times else None

    async def ask_next(self, project_id: str) -> bool:
        """Ask the LLM to label a project's next few documents. Return whether any calls were reserved."""
        calls = await transact(self._database, rounds.reserve_calls, project_id)
        if calls is None:
            return False
        scheme = await transact(self._database, categories.load, project_id)
        outcomes = await asyncio.gather(*(self._ask(calls, question, scheme) for question in calls.questions))
        for error in {outcome.error for outcome in outcomes if outcome.error}:
            log.warning("a call to the LLM failed", project_id=project_id, cause=error)
        await transact(self._database, rounds.record, project_id, calls, outcomes)
        return True

    async def _ask(self, calls: Calls, question: Question, scheme: Scheme) -> Outcome:
        llm, multi_label = calls.llm, question.multi_label
        offered = [scheme.get(scheme.successor(label) or label) for label in question.offered]
        text = body(pages.from_stored(question.document))
        payload = protocol.chat_request(llm.model, text, list(filter(None, offered)), multi_label=multi_label)
        if (llm.url, llm.model) in _fixed_temperature:
            del payload["temperature"]
        headers = {"Authorization": f"Bearer {calls.key}"} if calls.key else {}
        try:
            url = urls.parse(llm.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
            request = httpx.Request("POST", url, headers=headers, json=payload)
            async with exchange.send(self._pool, request, rounds.CALL_SECONDS) as response:
                reply = await exchange.read_body(response, REPLY_BYTES)
            if response.is_success:
                return Outcome(labels=protocol.read_labels(reply, scheme, multi_label=multi_label))
        except FetchError as error:
            is_lasting = not error.failure.retryable or error.failure.code == "fetch_timeout"
            return Outcome(labels=None, error=str(error), is_lasting=is_lasting)
        except protocol.UnusableReply as error:
            return Outcome(labels=[], error=str(error))
        if response.status_code == 400 and "temperature" in payload and b"temperature" in reply:
            _fixed_temperature[llm.url, llm.model] = True
            return Outcome(labels=None, error="The model refuses a temperature.")
        return _refusal(response)


def _refusal(response: httpx.Response) -> Outcome:
    """Return the outcome of a call whose status is not a success."""
    error, status = status_error(response), response.status_code
    advice = "A redirect is not followed: set the URL that it leads to." if response.is_redirect else ""
    message = f"{error} {_ADVICE.get(status, advice)}".strip()
    if status in _ABOUT_THE_DOCUMENT:
        return Outcome(labels=[], error=message)
    return Outcome(
        labels=None, error=message, is_lasting=not error.failure.retryable, retry_after=error.retry_after
    )
