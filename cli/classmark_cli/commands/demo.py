"""`classmark demo`: a tour of the service on a bundled sample."""

import os
import tempfile
from typing import TYPE_CHECKING

from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from classmark.client.client import Client


def demo() -> None:
    """Train, submit and consume on a bundled sample, with a service of its own that leaves nothing behind."""
    with tempfile.TemporaryDirectory(prefix="classmark-demo-") as home:
        for name in [name for name in os.environ if name.startswith("CLASSMARK_")]:
            del os.environ[name]  # they may point at real data
        os.environ["CLASSMARK_HOME"] = home
        terminal.note("Starting a private service. The first run compiles the engine, which takes a while.")
        with connected() as client:
            _tour(client)
    _step("Now with your own documents:")
    terminal.line("   classmark train news labelled.csv")
    terminal.line("   classmark assign news new.csv https://example.com/article")


def _tour(client: "Client") -> None:
    from classmark.readers import read_path
    from classmark_cli.inputs.descriptions import SAMPLE
    from classmark_cli.output.result_listing import ResultListing

    _step("1. Train on 100 short, model-written articles in five categories.")
    _train(client, "news", kind="categories")

    records = list(read_path(SAMPLE / "new.csv"))
    _step(f"2. Submit {len(records)} new articles: POST {client.url}/v1/projects/news/jobs")
    job = client.submit("news", [record.document for record in records], wait=60)
    terminal.line(f"Job {job.id} is {job.status}.")

    _step("3. Read the Redis stream classmark:results:news as the consumer group `demo`.")
    stream, listing, waiting = client.consume("news", group="demo", follow=True), ResultListing(), job.total
    while waiting:
        results = next(stream)
        listing.write([(records[result.index], result) for result in results])
        waiting -= len(results)

    _step("4. Find five clusters in the same 100 articles, without their labels.")
    _train(client, "topics", kind="clusters", clusters=5)


def _train(client: "Client", project: str, **settings: object) -> None:
    from classmark.errors import ClassmarkError
    from classmark_cli.inputs.descriptions import SAMPLE
    from classmark_cli.output.progress import progress
    from classmark_cli.output.training_report import print_report

    client.put_project(project, **settings)
    client.add(project, SAMPLE / "labelled.csv")
    with progress("Training"):
        training = client.train(project)
    if training.status != "promoted":
        raise ClassmarkError("training_failed", f"The demo's training failed. {training.reason}")
    print_report(client, training)


def _step(title: str) -> None:
    print(f"\n{title}", flush=True)
