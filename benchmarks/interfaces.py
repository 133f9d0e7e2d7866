"""Times each feature through each interface, on inputs of several kinds, in wall-clock time."""

import argparse
import concurrent.futures
import json
import random
import tempfile
import time
from pathlib import Path

from benchmarks.corpora import read
from benchmarks.load import Endpoint
from classmark_engine import Categorizer
from classmark_engine.extraction import NoContent, extract
from tests.servers import Service

PROJECTS = 100


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def inputs(corpora):
    """Give the training rows and the rows to assign, for each kind of input."""

    def split(name, most=None):
        rows = read(corpora, name, "train")[:most], read(corpora, name, "test")
        return [
            [{key: row[key] for key in ("text", "html", "labels") if key in row} for row in part]
            for part in rows
        ]

    sentences, choose = split("banking77"), random.Random(0).choice
    intents = sorted({row["labels"][0] for row in sentences[0]})[:13]
    seconds_by_intent = {name: [row for row in sentences[0] if row["labels"] == [name]] for name in intents}

    def joined(row):
        """77 first sentences' intents times 13 second ones' make 1,001 categories."""
        other = choose(seconds_by_intent[choose(intents)])
        return {
            "text": f"{row['text']} {other['text']}",
            "labels": [f"{row['labels'][0]} {other['labels'][0]}"],
        }

    return {
        "sentences": sentences,
        "articles": split("reuters"),
        "pages": split("wcxb", 400),
        "Chinese": split("thucnews_zh"),
        "1,000 categories": [list(map(joined, rows)) for rows in sentences],
    }


def through_engine(train, test):
    """Time the engine alone, without a service."""

    def content(row):
        try:
            return row["text"] if "text" in row else extract(row["html"])
        except NoContent:
            return ""

    model = Categorizer().fit(list(map(content, train)), [row["labels"][0] for row in train])
    model.predict([content(test[0])])
    return len(test) / seconds(lambda: model.predict(list(map(content, test))))


def through_service(service, train, test, file):
    """Time importing, training and assigning over HTTP, through the client and through the command."""
    client, project, found = service.client, service.project(retrain_every=None), {}
    documents = [{key: value for key, value in row.items() if key != "labels"} for row in test]
    found["imported/s"] = len(train) / seconds(client.add, project, train)
    found["training, s"] = seconds(client.train, project)
    endpoint = Endpoint.of(service, project)
    size = 16 if "html" in test[0] else 256
    endpoint.rate(test, len(test), size, 4)  # so that each worker has loaded the model
    found["HTTP/s"] = endpoint.rate(test, len(test), size, 4)
    found["client/s"] = len(test) / seconds(client.assign, project, documents)
    found["one, ms"] = 1000 * sorted(seconds(client.assign, project, [one]) for one in documents[:51])[25]
    some = documents[:1000]
    found["explained/s"] = len(some) / seconds(client.assign, project, some, include=["explanation"])
    file.write_text("".join(json.dumps(document) + "\n" for document in documents))
    found["command, s"] = seconds(service.cli, "assign", project, file, "--json")
    clusters = service.project(kind="clusters", retrain_every=None)
    client.add(clusters, documents)
    found["clustering, s"] = seconds(client.train, clusters)
    found["stories/s"] = len(test) / seconds(client.assign, service.project(kind="stories"), documents)
    return found


def many_projects(service, train, test):
    """Time making, listing and serving a hundred small projects."""
    start = time.perf_counter()
    names = [service.project(train[n : n + 200], retrain_every=None) for n in range(PROJECTS)]
    print(f"{PROJECTS} projects of 200 documents: made and trained in {time.perf_counter() - start:.0f} s")
    endpoints = [Endpoint.of(service, name) for name in names]
    for name in ("first", "later"):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            took = seconds(
                lambda: list(pool.map(lambda endpoint: endpoint.rate(test, 256, 256, 1), endpoints))
            )
        print(f"  a {name} job of 256 in each: {256 * PROJECTS / took:,.0f} documents/s")
    print(f"  listed in {1000 * seconds(service.client.projects):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    kinds = inputs(parser.parse_args().corpora)
    with tempfile.TemporaryDirectory() as scratch:
        service, start = Service(Path(scratch)), time.perf_counter()
        with service:
            print(f"`up` is ready in {time.perf_counter() - start:.1f} s")
            print(f"`--help` takes {seconds(service.cli, '--help'):.2f} s")
            for kind, (train, test) in kinds.items():
                found = through_service(service, train, test, Path(scratch, "documents.jsonl"))
                found["engine/s"] = through_engine(train, test)
                figures = "   ".join(f"{name} {value:,.1f}" for name, value in found.items())
                print(f"{kind} ({len(train):,} and {len(test):,}): {figures}", flush=True)
            many_projects(service, *kinds["articles"])
        print(f"a command that brings a private service: {seconds(service.cli, 'projects'):.1f} s")


if __name__ == "__main__":
    main()
