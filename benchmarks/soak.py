"""Sends a million documents while killing processes at random, and then overloads the service."""

import argparse
import collections
import concurrent.futures
import contextlib
import json
import random
import tempfile
import threading
import time
from pathlib import Path

import psutil
import redis

from benchmarks.corpora import read
from tests.servers import Postgres, Service, until

JOB = 250
ROLES = ("worker", "worker", "redis", "api", "trainer", "fetcher", "scheduler")


def memory(service):
    """Return the proportional set size of all the service's processes, in MB."""
    total = 0
    for process in psutil.Process(service.process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return round(total / 1e6)


def consume(service, project, entries, stop):
    """Read the result stream as a group. Results are kept by entry id, so redelivery doubles none."""
    stream = f"classmark:results:{project}"
    while not stop.wait(0.05):
        with contextlib.suppress(redis.RedisError):
            for start in ("0", ">"):  # first what was read but not acknowledged
                for _, read_now in service.redis.xreadgroup("soak", "one", {stream: start}, 5000):
                    for entry, fields in read_now:
                        result = json.loads(fields["result"])
                        entries[entry] = int(result["id"]), result["status"] == "error"
                    if read_now:
                        service.redis.xack(stream, "soak", *(entry for entry, _ in read_now))


def kill_something(service, draw):
    """Kill a random role, or one of its processes."""
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = service.processes(draw.choice(ROLES))
            for process in family if draw.random() < 0.5 else [draw.choice(family)]:
                process.kill()
            return


def soak(service, corpus, total, kills):
    """Submit documents through the kills, and report lost, doubled and failed results and the memory."""
    project = service.project(corpus, keep_results=2, retrain_every=None)
    service.redis.xgroup_create(f"classmark:results:{project}", "soak", "0", mkstream=True)
    draw, entries, stop, sizes = random.Random(0), {}, threading.Event(), []
    starts = range(0, total, JOB)
    kill_at = set(draw.sample(starts, kills))

    def at_rest(count):
        until(
            lambda: (
                len(entries) >= count
                and len(
                    json.loads(service.cli("status", "--json", check=False).stdout or "{}").get("roles", ())
                )
                == 4
            ),
            600,
        )
        time.sleep(8)
        sizes.append(memory(service))

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        consumer = pool.submit(consume, service, project, entries, stop)
        try:
            for start in starts:
                documents = [
                    {"id": n, "text": corpus[n % len(corpus)]["text"]} for n in range(start, start + JOB)
                ]
                service.client.submit(project, documents)
                if start in kill_at:
                    kill_something(service, draw)
                until(lambda start=start: consumer.done() or len(entries) > start - 10_000, 120)
                if start + JOB in (total // 10, total):
                    at_rest(start + JOB)
        finally:
            stop.set()
        consumer.result()
    seen = collections.Counter(number for number, _ in entries.values())
    failed = sum(error for _, error in entries.values())
    return (
        f"{total:,} documents, {kills} kills: {total - len(seen)} lost, {len(entries) - len(seen)} doubled, "
        f"{failed} failed; {sizes[0]} MB after a tenth, {sizes[-1]} MB at the end"
    )


def overload(service, corpus, pages, seconds=40):
    """Offer more pages than the service can take, and report the refusals and the memory."""
    project = service.project(corpus, keep_results=1)
    service.client.assign(project, pages[:200])
    start = time.monotonic()
    service.client.assign(project, pages)
    pause = 20 / (2 * len(pages) / (time.monotonic() - start))
    requests = [json.dumps({"documents": pages[n : n + 20]}) for n in range(0, len(pages) - 20, 20)]
    statuses, sizes, start = collections.Counter(), [], time.monotonic()
    for number in range(int(seconds / pause)):
        time.sleep(max(0, start + number * pause - time.monotonic()))
        statuses[
            service.http.post(
                f"/v1/projects/{project}/jobs", content=requests[number % len(requests)]
            ).status_code
        ] += 1
        if time.monotonic() > start + 10 * (len(sizes) + 1):
            sizes.append(memory(service))
    offered = 20 * statuses.total() / (time.monotonic() - start)
    return (
        f"{offered:.0f} pages/s offered, {10 / pause:.0f} servable: "
        f"answers {dict(statuses)}; MB every 10 s: {sizes}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=100)
    arguments = parser.parse_args()
    corpus = [
        {"text": row["text"], "labels": row["labels"]} for row in read(arguments.corpora, "bbc", "train")
    ]
    pages = [{"html": row["html"]} for row in read(arguments.corpora, "wcxb", "train")]

    @contextlib.contextmanager
    def running(**variables):
        with tempfile.TemporaryDirectory() as folder, Service(Path(folder), **variables) as service:
            yield service

    with running() as service:
        print("SQLite:", soak(service, corpus, arguments.documents, arguments.kills), flush=True)
    with Postgres() as server, running(CLASSMARK_DATABASE_URL=server.new_database()) as service:
        print("PostgreSQL:", soak(service, corpus, arguments.documents, arguments.kills), flush=True)
    with running(CLASSMARK_PROJECT_MEMORY=str(64 << 20)) as service:
        print("Overload, with 64 MiB a project:", overload(service, corpus, pages))


if __name__ == "__main__":
    main()
