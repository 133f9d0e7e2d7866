"""Compares the whole service's throughput with its peers', on 20 Newsgroups."""

import argparse
import contextlib
import csv
import functools
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import peer_services
from benchmarks.corpora import read
from benchmarks.load import Endpoint, cpu_seconds
from benchmarks.peers import scikit_learn_pipeline
from tests.servers import Postgres, RedisServer, Service

ROUNDS = 5
CLEANUP_SECONDS = 3  # within which a service has evicted its surplus documents
CLASSMARK_COUNTS = 30_000, 3000  # documents timed in batches and singly


def in_turns(timers):
    """Run the timers in turns, so that a slow spell slows all alike, and return each one's figures."""
    rounds = []
    for _ in range(ROUNDS):
        rounds.append({name: timer() for name, timer in timers.items()})
        time.sleep(CLEANUP_SECONDS)  # or the eviction would slow a peer down
    return {name: [rates[name] for rates in rounds] for name in timers}


def report_costs(endpoint, texts, pages, roles):
    """Print the latency of one document, and the CPU time that each role spends on a document."""
    latency = statistics.median(
        seconds for seconds, _ in endpoint.post(endpoint.bodies(texts, 300, 1), "?wait=10")
    )
    print(f"  one document, submitted and waited for: {1000 * latency:.1f} ms")
    endpoint.rate(pages, 64, 4, 2)  # so that each worker has loaded the extractor
    loads = {
        "jobs of 256": (texts, 60_000, 256, 4),
        "jobs of one": (texts, 4000, 1, 8),
        "pages": (pages, 960, 16, 4),
        "explained jobs of 256": (texts, 20_000, 256, 4),
    }
    explaining = endpoint._replace(path=f"{endpoint.path}?include=explanation")
    explaining.rate(texts, 1024, 256, 4)  # so that each worker has compiled it
    for name, (rows, count, size, clients) in loads.items():
        before = cpu_seconds(roles)
        rate = (explaining if name.startswith("explained") else endpoint).rate(rows, count, size, clients)
        time.sleep(CLEANUP_SECONDS)
        spent = cpu_seconds(roles) - before
        costs = ", ".join(f"{role} {1e6 * seconds / count:.1f}" for role, seconds in spent.items())
        print(f"  with a full collection, {name}: {rate:,.0f}/s; CPU microseconds a document: {costs}")


@contextlib.contextmanager
def classmark_service(folder, train, database=None):
    """Run classmark with a trained project, and yield its endpoint and its roles' processes."""
    variables = {"CLASSMARK_DATABASE_URL": database.new_database()} if database else {}
    with Service(folder, **variables) as service:
        project = service.project([{"text": row["text"], "labels": row["labels"]} for row in train])
        roles = {role: service.processes(role)[0] for role in ("api", "worker", "redis", "fetcher")}
        if database:
            pid = (database.folder / "data/postmaster.pid").read_text().split()[0]
            roles["postgresql"] = psutil.Process(int(pid))
        yield Endpoint.of(service, project), roles


def compare(endpoints, pipeline, test):
    """Measure each service's rate in batches and singly.

    `endpoints` gives each service's endpoint, and how many documents to send in each of the two ways.
    """
    texts = [row["text"] for row in test]

    def predicting():
        start = time.perf_counter()
        pipeline.predict(texts)
        return len(texts) / (time.perf_counter() - start)

    found = zip(pipeline.predict(texts), test, strict=True)
    right = {"pipeline, in process": statistics.mean(label in row["labels"] for label, row in found)}
    right |= {name: endpoint.accuracy(test) for name, (endpoint, _) in endpoints.items()}
    batched, single = (
        in_turns(
            {"pipeline, in process": predicting}
            | {
                name: functools.partial(endpoint.rate, test, counts[place], size, clients)
                for name, (endpoint, counts) in endpoints.items()
            }
        )
        for place, (size, clients) in enumerate([(256, 4), (1, 8)])
    )
    rates = {name: (statistics.median(batched[name]), statistics.median(single[name])) for name in right}
    for name, (together, alone) in rates.items():
        print(
            f"{name:<22} {right[name]:6.1%}   in batches: {together:7,.0f}/s   singly: {alone:6,.0f}/s"
            f"   best round in batches: {max(batched[name]):7,.0f}/s"
        )
    return rates


def measure_redis(folder, test):
    """Measure the upper limit: a Redis like classmark's that only appends an entry for each document."""
    entry, rates = "x" * round(statistics.mean(len(row["text"]) for row in test)), []
    with RedisServer(folder) as server:
        for load in ("-n 100000 -P 256 -c 4", "-n 20000 -c 8"):
            command = [
                "redis-benchmark",
                "-u",
                server.url.replace("//:", "//default:"),
                "--csv",
                *load.split(),
            ]
            table = subprocess.check_output([*command, "XADD", "documents", "*", "text", entry], text=True)
            rates.append(float(next(csv.DictReader(table.splitlines()))["rps"]))
    print(f"{'Redis alone':<29}   in batches: {rates[0]:7,.0f}/s   singly: {rates[1]:6,.0f}/s")
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--postgresql", action="store_true", help="also measure on PostgreSQL")
    parser.add_argument("--quick", action="store_true", help="compare only with scikit-learn and fastText")
    arguments = parser.parse_args()
    train, test = (read(arguments.corpora, "20newsgroups", part) for part in ("train", "test"))
    texts, labels = [row["text"] for row in train], [row["labels"][0] for row in train]
    pages = read(arguments.corpora, "wcxb", "test")

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as running:

        def folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        databases = {"classmark, SQLite": None}
        if arguments.postgresql:
            databases["classmark, PostgreSQL"] = running.enter_context(Postgres(durable=True))
        endpoints, roles = {}, {}
        for name, (start, *counts) in peer_services.installed(fastest_only=arguments.quick).items():
            endpoints[name] = running.enter_context(start(folder(), texts, labels)), counts
            endpoints[name][0].await_start()
        for name, database in databases.items():
            endpoint, roles[name] = running.enter_context(classmark_service(folder(), train, database))
            endpoints[name] = endpoint, CLASSMARK_COUNTS
        rates = compare(endpoints, scikit_learn_pipeline().fit(texts, labels), test)
        if not arguments.quick:
            if shutil.which("redis-benchmark"):
                rates["Redis alone"] = measure_redis(folder(), test)
            else:
                print("Redis alone is not measured, since redis-benchmark is not on PATH.")
            for name in databases:
                print(name)
                report_costs(endpoints[name][0], test, pages, roles[name])
    for ours, (our_batched, our_single) in {name: rates.pop(name) for name in databases}.items():
        for name, (batched, single) in rates.items():
            print(
                f"{ours} / {name}: {our_batched / batched:.2f}x in batches, {our_single / single:.2f}x singly"
            )


if __name__ == "__main__":
    main()
