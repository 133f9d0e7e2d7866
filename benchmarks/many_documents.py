"""Trains on `tib_en` and on ten times its documents in a running service, which serves jobs meanwhile.

    python -m benchmarks.many_documents CORPORA_FOLDER [--times 10]

Each further document joins half the words of one record with half of another that shares a label.
"""

import argparse
import collections
import random
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.corpora import read
from benchmarks.load import Endpoint, cpu_seconds
from tests.servers import Service

ENDED = ("promoted", "rejected", "failed", "skipped")


def multiplied(rows, times):
    """Yield the rows as documents, and then further ones that are made of two rows each."""
    pick, by_label = random.Random(0), collections.defaultdict(list)
    for row in rows:
        for label in row["labels"]:
            by_label[label].append(row)
        yield {"text": row["text"], "labels": row["labels"]}
    for row in rows * (times - 1):
        pair = row, pick.choice(by_label[pick.choice(row["labels"])])
        words = [word for one in pair for word in one["text"].split() if pick.random() < 0.5]
        yield {"text": " ".join(words), "labels": row["labels"]}


def measure(service, name, documents, jobs, texts):
    """Train a new project, and print the trainer's CPU time and memory, and how long jobs waited."""
    service.client.add(service.project(name=name), documents)
    trainer = service.processes("trainer")[0]
    before, peak, waits = cpu_seconds({"trainer": trainer})["trainer"], 0, []
    training = service.call("POST", f"/v1/projects/{name}/trainings", {})
    while training["status"] not in ENDED:
        peak = max(peak, *map(peak_memory, [trainer, *trainer.children(recursive=True)]))
        waits += [seconds for seconds, _ in jobs.post(jobs.bodies(texts, 10, 10), "?wait=30")]
        time.sleep(0.5)
        training = service.call("GET", f"/v1/projects/{name}/trainings/{training['id']}")
    seconds = cpu_seconds({"trainer": trainer})["trainer"] - before
    print(
        f"{len(documents):,} documents: {training['status']} after {seconds:.1f} s of CPU time, at most "
        f"{peak / 1e9:.1f} GB. Of {len(waits)} jobs meanwhile, the slowest took {max(waits):.2f} s.",
        flush=True,
    )


def peak_memory(process):
    """Return the most resident memory that a process has had, as Linux records it."""
    try:
        status = Path(f"/proc/{process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    except (OSError, IndexError, psutil.Error):  # it has ended
        return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--times", type=int, default=10)
    options = parser.parse_args()
    rows = read(options.corpora, "tib_en", "train")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        jobs = Endpoint.of(service, service.project(list(multiplied(rows[:1000], 1))))
        jobs.post(jobs.bodies(rows, 10, 10), "?wait=60")
        for times in (1, options.times):
            measure(service, f"times-{times}", list(multiplied(rows, times)), jobs, rows)


if __name__ == "__main__":
    main()
