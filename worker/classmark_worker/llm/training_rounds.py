"""The trainer's part in labelling with an LLM: it stores each round's answers, and picks the next round.

A round is a set of documents for the LLM to label. While the fetcher makes its calls, the training waits in
the queue and the trainer does other work.
"""

import heapq
import time
from collections.abc import Sequence

from classmark.messages.llm import LlmSettings
from classmark.server.services import Services
from classmark.server.store import database, projects
from classmark.server.store.documents import category_listing, corpus
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.llm import endpoints, rounds
from classmark.server.store.llm.endpoints import Endpoint
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import leases
from classmark.server.store.training.leases import Attempt
from classmark_engine.contract import Trained
from classmark_worker.training import dataset
from classmark_worker.training.dataset import TrainingInput

MAX_CANDIDATES = 5000  # each is scored in every round
MIN_ROUND, USUAL_ROUND, MAX_ROUND = 10, 100, 1000


def spend_calls(services: Services, attempt: Attempt) -> None:
    """Store the last round's labels, and start another if there are calls and documents left for one.

    Raise `Postponed` if one was started. The training is claimed again once that round has ended.
    """
    with services.database.begin() as db:
        project = projects.lock(db, attempt.project.id)
        if (llm := project.settings.llm) is None or not leases.renew(db, attempt):
            return
        rounds.close(db, project.id)
        leases.record(db, attempt, revision=projects.by_id(db, project.id).revision)
        endpoint = endpoints.find(db, project.id)
    if not _may_start_round(attempt, llm, endpoint):
        return
    questions = _pick_questions(services, project, llm, endpoint.calls_left(llm))
    with services.database.begin() as db:
        if projects.lock(db, project.id).settings.llm is None or not leases.renew(db, attempt):
            return
        if not questions:
            endpoints.set_columns(db, project.id, exhausted=True)
            return
        rounds.start(db, project.id, attempt.id, questions)
    services.wake("label")
    raise leases.Postponed(
        f"Asking the LLM about {len(questions):,} documents, after {endpoint.calls_today:,} of "
        f"the day's {llm.daily_calls:,} calls."
    )


def separate_agreement(trained: Trained, data: TrainingInput) -> Trained:
    """Split the model's metrics into agreement with the LLM's labels and accuracy on people's labels."""
    if not any(by_llm := data.by_llm):
        return trained
    from classmark_engine.categories.validation import llm_agreement

    return llm_agreement.separate(trained, by_llm)


def _may_start_round(attempt: Attempt, llm: LlmSettings, endpoint: Endpoint) -> bool:
    """Return whether to ask the LLM for more labels before training.

    Not if the day's calls are used up, the endpoint has been failing or has asked for a long pause, or the
    serving model is damaged.
    """
    if endpoint.training == attempt.id:
        has_failed = endpoint.failures >= rounds.MAX_FAILURES
    else:
        has_failed = endpoint.failed_recently and attempt.row.trigger != "request"
    is_paused = endpoint.retry_at > time.time() + rounds.MAX_RETRY_SECONDS
    is_damaged = attempt.project.serving and not attempt.project.checksum  # jobs are refused meanwhile
    return endpoint.calls_left(llm) > 0 and not (has_failed or is_paused or is_damaged)


def round_size(daily_calls: int, labelled: int) -> int:
    """Return how many documents a round asks about. Rounds grow, as each new label tells less."""
    return min(max(min(daily_calls // 4, USUAL_ROUND), labelled // 2, MIN_ROUND), MAX_ROUND)


def _pick_questions(
    services: Services, project: ProjectRecord, llm: LlmSettings, calls_left: int
) -> list[rounds.Question]:
    """Pick the documents that would teach most, each with the categories to offer for it."""
    from classmark_engine.categories.review import llm_questions

    with database.snapshot(services.database) as db:
        offered = category_listing.in_use(db, project.id)
        data = dataset.read(db, project, corpus.extent(db, project.id, []))
        # By hash, so that the sample is spread over a sorted file, and is much the same in each round.
        pool: Sequence[CorpusDocument] = heapq.nsmallest(
            MAX_CANDIDATES, rounds.candidates(db, project.id, data.labelled), key=rounds.text_hash
        )
    if not pool or len(offered) < 2:
        return []
    picked = llm_questions.pick(
        data.dataset,
        data.config,
        dataset.contents(pool),
        {one.label: " ".join([*one.aliases, one.description]) for one in offered},
        count=min(round_size(llm.daily_calls, len(data.labelled)), calls_left),
    )
    return [
        rounds.Question(document=pool[row], offered=labels, multi_label=picked.multi_label)
        for row, labels in picked.offered.items()
    ]
