"""Runs a training or an analysis under a lease, and records a readable reason if it fails."""

import functools
import os
import time
from collections.abc import Callable
from typing import Literal

import structlog
from sqlalchemy import Connection

from classmark.errors import NotFound
from classmark.server.services import Services, is_lasting, is_outage
from classmark.server.store.training import leases
from classmark.server.store.training.leases import Attempt
from classmark_engine.contract import EngineError
from classmark_worker import shutdown
from classmark_worker.heartbeat import heartbeat_thread

MAX_DEATHS = 3  # work is resumed after its trainer has died this many times, and no more

log = structlog.get_logger()


def run_next(
    services: Services,
    noun: str,
    claim: Callable[[Connection], Attempt | None],
    work: Callable[[Services, Attempt], None],
    end: Callable[[Services, Attempt, Literal["failed"], str], None],
) -> bool:
    """Claim the next item of a queue and run `work` on it. Return False if there was nothing to claim.

    `end` records a failure, and `noun` names the work in messages. An outage hands the work back.
    """
    with services.database.begin() as db:
        attempt = claim(db)
    if attempt is None:
        return False
    fail = functools.partial(end, services, attempt, "failed")
    if attempt.deaths > MAX_DEATHS:
        fail(f"The trainer died {attempt.deaths} times on this {noun}. It may have run out of memory.")
        return True
    try:
        with heartbeat_thread(functools.partial(_renew_or_exit, services, attempt), 1):
            work(services, attempt)
    except NotFound:
        pass  # the project has been deleted
    except leases.Postponed as waiting:
        with services.database.begin() as db:
            leases.release(db, attempt, str(waiting))
    except EngineError as error:
        fail(str(error))
    except MemoryError:
        fail("The trainer ran out of memory.")
    except Exception as error:
        if is_lasting(error):
            log.exception(f"the {noun} failed", **{noun: attempt.id})
            fail(f"The trainer could not read or write a file: {error}.")
        elif is_outage(error):
            log.warning(f"storage is unavailable; the {noun} waits", error=str(error), **{noun: attempt.id})
            with services.database.begin() as db:
                leases.release(db, attempt, f"Waiting for storage: {type(error).__name__}.")
            time.sleep(1)
        else:
            log.exception(f"the {noun} failed", **{noun: attempt.id})
            fail(f"A fault in classmark ({type(error).__name__}); the trainer's log has it.")
    return True


def _renew_or_exit(services: Services, attempt: Attempt) -> None:
    """Renew the lease. End the process if the lease has passed to another trainer, or on a shutdown."""
    with services.database.begin() as db:
        if shutdown.requested():
            leases.release(db, attempt, "Waiting for a trainer.")
        elif leases.renew(db, attempt) or leases.ended(db, attempt):
            return
    os._exit(0)  # compiled code cannot be interrupted, and nothing that it makes would be used
