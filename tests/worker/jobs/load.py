"""A steady stream of jobs, for tests that break something meanwhile."""

import collections
import concurrent.futures
import contextlib
import threading

from tests.servers import until
from tests.worker.training.test_retraining import made_up


@contextlib.contextmanager
def steady_load(service, project):
    """Submit jobs throughout; afterwards, each document must have exactly one good result."""
    jobs, stop = [], threading.Event()

    def submit():
        while not stop.wait(0.02):
            jobs.append(service.client.submit(project, made_up(50 * len(jobs), 50)))

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        submitter = pool.submit(submit)
        try:
            yield jobs
        finally:
            stop.set()
        submitter.result()
    for job in jobs:
        list(service.client.results(job))
    results = service.published(project)
    assert collections.Counter(result["id"] for result in results) == dict.fromkeys(
        map(str, range(50 * len(jobs))), 1
    )
    assert not [result for result in results if result["status"] == "error"]


def await_progress(jobs):
    seen = len(jobs)
    until(lambda: len(jobs) > seen + 5)
