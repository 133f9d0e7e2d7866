"""The whole service beside its peers and its limits, on 20 Newsgroups, with the load made on this machine."""

import argparse
import csv
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import peer_services
from benchmarks.corpora import read
from benchmarks.load import Door, cpu_seconds
from benchmarks.peers import scikit_learn_pipeline
from tests.servers import Postgres, RedisServer, Service


def report(name, door, rows, batched, single):
    right = door.accuracy(rows)
    loads = [(batched, 256, 4), (single, 1, 8)]
    rates = [statistics.median(door.rate(rows, *load) for _ in range(3)) for load in loads]
    print(
        f"{name:<22} {right:6.1%}   in batches: {rates[0]:7,.0f}/s   singly: {rates[1]:6,.0f}/s", flush=True
    )
    return rates


def report_costs(door, texts, pages, roles):
    door.rate(pages, 64, 4, 2)  # so that each worker has loaded the extractor
    loads = {
        "jobs of 256": (texts, 60_000, 256, 4),
        "jobs of one": (texts, 4000, 1, 8),
        "pages": (pages, 960, 16, 4),
    }
    for name, (rows, count, size, clients) in loads.items():
        before = cpu_seconds(roles)
        rate = door.rate(rows, count, size, clients)
        spent = cpu_seconds(roles) - before
        costs = ", ".join(f"{role} {1e6 * seconds / count:.1f}" for role, seconds in spent.items())
        print(f"  with a full collection, {name}: {rate:,.0f}/s; CPU microseconds a document: {costs}")


def measure_classmark(folder, train, test, pages, database=None):
    variables = {"CLASSMARK_DATABASE_URL": database.new_database()} if database else {}
    with Service(folder, **variables) as service:
        project = service.project([{"text": row["text"], "labels": row["labels"]} for row in train])
        door = Door.of(service, project)
        rates = report(f"classmark, {'PostgreSQL' if database else 'SQLite'}", door, test, 30_000, 3000)
        latency = statistics.median(
            seconds for seconds, _ in door.post(door.bodies(test, 300, 1), "?wait=10")
        )
        print(f"  one document, submitted and waited for: {1000 * latency:.1f} ms")
        roles = {role: service.processes(role)[0] for role in ("api", "worker", "redis", "fetcher")}
        if database:
            pid = (database.folder / "data/postmaster.pid").read_text().split()[0]
            roles["postgresql"] = psutil.Process(int(pid))
        report_costs(door, test, pages, roles)
    return rates


def measure_pipeline(texts, labels, test):
    pipeline, times = scikit_learn_pipeline().fit(texts, labels), []
    for _ in range(3):
        start = time.perf_counter()
        found = pipeline.predict([row["text"] for row in test])
        times.append(time.perf_counter() - start)
    right = statistics.mean(label in row["labels"] for label, row in zip(found, test, strict=True))
    print(f"{'pipeline, in process':<22} {right:6.1%}   {len(test) / min(times):,.0f}/s")
    return [len(test) / min(times)] * 2


def measure_redis(folder, test):
    """Set up as classmark's, it does nothing but append an entry of a document's size."""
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
    arguments = parser.parse_args()
    train, test = (read(arguments.corpora, "20newsgroups", part) for part in ("train", "test"))
    texts, labels = [row["text"] for row in train], [row["labels"][0] for row in train]
    pages = read(arguments.corpora, "wcxb", "test")

    with tempfile.TemporaryDirectory() as scratch:

        def folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        others = {"pipeline, in process": measure_pipeline(texts, labels, test)}
        ours = measure_classmark(folder(), train, test, pages)
        if arguments.postgresql:
            with Postgres() as database:
                measure_classmark(folder(), train, test, pages, database)
        for name, (start, *counts) in peer_services.installed().items():
            with start(folder(), texts, labels) as door:
                door.await_start()
                others[name] = report(name, door, test, *counts)
        others["Redis alone"] = measure_redis(folder(), test)
    for name, (batched, single) in others.items():
        print(f"classmark / {name}: {ours[0] / batched:.2f}x in batches, {ours[1] / single:.2f}x singly")


if __name__ == "__main__":
    main()
