"""The whole service beside a textbook one, and beside scikit-learn's bare pipeline, on 20 Newsgroups.

Each rate runs from the first request to the last result on the stream, with the load made on this machine.
"""

import argparse
import collections
import concurrent.futures
import contextlib
import http.client
import json
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import joblib
import psutil
import redis

from benchmarks import textbook
from benchmarks.corpora import read
from benchmarks.peers import scikit_learn_pipeline
from tests.servers import Postgres, RedisServer, Service, free_port, until


class Door(NamedTuple):
    port: int
    path: str
    key: str
    link: redis.Redis
    stream: str

    def post(self, bodies, query=""):
        """Seconds for each request."""
        headers, times = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}, []
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            for body in bodies:
                start = time.perf_counter()
                connection.request("POST", self.path + query, body, headers)
                answer = connection.getresponse()
                content = answer.read()
                if answer.status >= 300:
                    raise RuntimeError(content)
                times.append(time.perf_counter() - start)
        return times


def bodies(rows, count, size):
    """Each text is made unique, so that nothing can be answered from a cache."""
    tag, field = secrets.token_hex(3), "text" if "text" in rows[0] else "html"
    documents = [
        {"id": f"{secrets.token_hex(8)}-{n}", field: f"{rows[n % len(rows)][field]} {tag}x{n}"}
        for n in range(count)
    ]
    return [json.dumps({"documents": documents[n : n + size]}).encode() for n in range(0, count, size)]


def rate(door, rows, count, size, clients):
    prepared, before = bodies(rows, count, size), door.link.xlen(door.stream)
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        list(pool.map(door.post, [prepared[n::clients] for n in range(clients)]))
    until(lambda: door.link.xlen(door.stream) >= before + count, 600)
    return count / (time.perf_counter() - start)


def accuracy(door, rows):
    rate(door, rows, len(rows), 256, 4)
    results = [
        json.loads(fields["result"]) for _, fields in door.link.xrevrange(door.stream, count=len(rows))
    ]
    return statistics.mean(
        r["scores"][0]["label"] in rows[int(r["id"].split("-")[1])]["labels"] for r in results
    )


def report(name, door, rows, yardstick, batched, single):
    right = accuracy(door, rows)
    rates = [
        statistics.median(rate(door, rows, *load) for _ in range(3))
        for load in [(batched, 256, 4), (single, 1, 8)]
    ]
    print(
        f"{name:<22} {right:6.1%}   jobs of 256: {rates[0]:7,.0f}/s ({rates[0] / yardstick:.2f}x)"
        f"   jobs of one: {rates[1]:6,.0f}/s ({rates[1] / yardstick:.3f}x)"
    )
    return rates


def cpu_seconds(roles):
    """By role, with its living and its ended children."""
    seconds = collections.Counter()
    for role, root in roles.items():
        for process in [root, *root.children(recursive=True)]:
            seconds[role] += sum(process.cpu_times()[:4])
    return seconds


def report_costs(door, texts, pages, roles):
    rate(door, pages, 64, 4, 2)  # so that each worker has loaded the extractor
    loads = {
        "jobs of 256": (texts, 60_000, 256, 4),
        "jobs of one": (texts, 4000, 1, 8),
        "pages": (pages, 960, 16, 4),
    }
    for name, (rows, count, size, clients) in loads.items():
        before = cpu_seconds(roles)
        rate(door, rows, count, size, clients)
        costs = (
            f"{role} {1e6 * seconds / count:.1f}" for role, seconds in (cpu_seconds(roles) - before).items()
        )
        print(f"  CPU microseconds a document with {name}: {', '.join(costs)}")


def measure_classmark(folder, train, test, pages, yardstick, database=None):
    variables = {"CLASSMARK_DATABASE_URL": database.new_database()} if database else {}
    with Service(folder, **variables) as service:
        project = service.project([{"text": row["text"], "labels": row["labels"]} for row in train])
        door = Door(
            service.port,
            f"/v1/projects/{project}/jobs",
            service.key,
            service.redis,
            f"classmark:results:{project}",
        )
        rates = report(
            f"classmark, {'PostgreSQL' if database else 'SQLite'}", door, test, yardstick, 30_000, 3000
        )
        latency = statistics.median(door.post(bodies(test, 300, 1), "?wait=10"))
        print(f"  one document, submitted and waited for: {1000 * latency:.1f} ms")
        roles = {role: service.processes(role)[0] for role in ("api", "worker", "redis", "fetcher")}
        if database:
            roles["postgresql"] = psutil.Process(
                int((database.folder / "data/postmaster.pid").read_text().split()[0])
            )
        report_costs(door, test, pages, roles)
    return rates


def measure_textbook(folder, pipeline, test, yardstick):
    """On a Redis that is set up as classmark's, with a worker process for each core."""
    joblib.dump(pipeline, folder / "pipeline.joblib")
    port, python = free_port(), [sys.executable, "-m"]
    commands = [
        [
            *python,
            "gunicorn",
            "--workers=2",
            "--threads=8",
            f"--bind=127.0.0.1:{port}",
            "benchmarks.textbook:app",
        ],
        [*python, "celery", "--app=benchmarks.textbook:queue", "worker"],
    ]
    with RedisServer(folder) as server, contextlib.ExitStack() as stack:
        variables = {
            "TEXTBOOK_REDIS": server.url,
            "TEXTBOOK_PIPELINE": str(folder / "pipeline.joblib"),
            "OMP_NUM_THREADS": "1",
        }
        for command in commands:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.callback(
                stack.enter_context(subprocess.Popen(command, env=os.environ | variables, **quiet)).terminate
            )
        time.sleep(5)
        door = Door(
            port, "/jobs", "", redis.Redis.from_url(server.url, decode_responses=True), textbook.STREAM
        )
        return report("textbook service", door, test, yardstick, 1024, 500)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--postgresql", action="store_true", help="also measure on PostgreSQL")
    arguments = parser.parse_args()
    train, test = (read(arguments.corpora, "20newsgroups", part) for part in ("train", "test"))
    pages = read(arguments.corpora, "wcxb", "test")

    pipeline = scikit_learn_pipeline().fit(
        [row["text"] for row in train], [row["labels"][0] for row in train]
    )
    texts, times = [row["text"] for row in test], []
    for _ in range(3):
        start = time.perf_counter()
        labels = pipeline.predict(texts)
        times.append(time.perf_counter() - start)
    yardstick = len(texts) / min(times)
    right = statistics.mean(label in row["labels"] for label, row in zip(labels, test, strict=True))
    print(f"{'pipeline, in process':<22} {right:6.1%}   {yardstick:,.0f} documents/s (1x)")

    with tempfile.TemporaryDirectory() as scratch:
        ours = measure_classmark(Path(tempfile.mkdtemp(dir=scratch)), train, test, pages, yardstick)
        if arguments.postgresql:
            with Postgres() as database:
                measure_classmark(
                    Path(tempfile.mkdtemp(dir=scratch)), train, test, pages, yardstick, database
                )
        theirs = measure_textbook(Path(scratch), pipeline, test, yardstick)
    print(
        f"classmark / textbook: {ours[0] / theirs[0]:.0f}x at jobs of 256, "
        f"{ours[1] / theirs[1]:.1f}x at jobs of one"
    )


if __name__ == "__main__":
    main()
