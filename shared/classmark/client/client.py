"""The Python client."""

import os
import secrets
import time
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from classmark import limits, local
from classmark.chunking import Documents, as_records, split
from classmark.client.checkpoint import Journal
from classmark.client.streaming import Answered, Pipeline
from classmark.client.transport import Transport
from classmark.environment import read_environment
from classmark.errors import ClassmarkError, Unavailable
from classmark.messages.analyses import Analyses, Analysis, Methods
from classmark.messages.base import Deleted
from classmark.messages.clusters import Cluster, Clusters, Converted
from classmark.messages.documents import (
    Added,
    Categories,
    Category,
    DocumentPage,
    Refusal,
    Review,
    StoredDocument,
)
from classmark.messages.jobs import Delivery, Job, Result, ResultPage, StreamPage
from classmark.messages.projects import Project, Projects
from classmark.messages.trainings import UNFINISHED, Model, ModelCard, Models, Training, Trainings
from classmark.messages.uploads import OnIdClash
from classmark.readers import Record


class Client:
    """A client of one service, safe to share between threads.

    Without arguments it finds the service as the command line does. A document is a dict, a string (its
    text), or a `Path` to a file or folder of documents. A bad line of a file gets an error in its place;
    other failures raise `ClassmarkError`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        patience: float = 120,
        on_wait: Callable[[ClassmarkError], None] | None = None,
    ) -> None:
        environment = read_environment()
        url = url or environment.url
        if url is None:
            service = local.running(environment)
            if service is None:
                raise Unavailable(
                    "unreachable", "No service is running. Start `classmark up`, or set CLASSMARK_URL."
                )
            url = service.url
        self._transport = Transport(url, key or environment.master_key(), patience, on_wait)
        self.url = self._transport.url
        self.call = self._transport.call  # for the routes that have no method here

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def projects(self) -> list[Project]:
        return self.call(Projects, "GET", "/v1/projects").projects

    def project(self, project: str) -> Project:
        return self.call(Project, "GET", project_path(project))

    def put_project(self, project: str, /, **settings: Any) -> Project:
        """Create the project, or change the given settings."""
        return self.call(Project, "PUT", project_path(project), settings)

    def delete_project(self, project: str) -> None:
        self.call(Deleted, "DELETE", project_path(project))

    def add(
        self,
        project: str,
        documents: Documents,
        on_batch: Callable[[list[Record], Added], None] | None = None,
        *,
        on_id_clash: OnIdClash | None = None,
        prefer_added: bool = False,
    ) -> list[Added]:
        """Store documents, in as many batches as the limits of a request need."""
        batches, most = [], limits.REQUEST_DOCUMENTS
        given = documents if isinstance(documents, list | tuple) else [documents]
        if on_id_clash is None and any(isinstance(item, os.PathLike) for item in given):
            on_id_clash = "refuse"
        query = {"on_id_clash": on_id_clash, "prefer_added": prefer_added or None}
        for part in split(as_records(documents, labelled=True), most, limits.REQUEST_BYTES // 2, most):
            added = self.call(
                Added, "POST", project_path(project, "documents"), {"documents": part.documents}, query=query
            )
            for number, refusal in enumerate(added.errors):
                if problem := part.records[refusal.index].problem:
                    added.errors[number] = Refusal(refusal.index, problem.code, problem.detail)
            if on_batch:
                on_batch(part.records, added)
            batches.append(added)
        return batches

    def documents(self, project: str, /, **filters: Any) -> Iterator[StoredDocument]:
        query = {"limit": 1000} | filters
        while True:
            page = self.call(DocumentPage, "GET", project_path(project, "documents"), query=query)
            yield from page.documents
            if page.next is None:
                return
            query["after"] = page.next

    def delete_documents(self, project: str, *, batch: str | None = None, id: str | None = None) -> int:
        return self.call(
            Deleted, "DELETE", project_path(project, "documents"), query={"batch": batch, "id": id}
        ).deleted

    def categories(self, project: str) -> list[Category]:
        return self.call(Categories, "GET", project_path(project, "categories")).categories

    def rename(self, project: str, labels: dict[str, str]) -> Added:
        """Rename or merge categories: old label to new."""
        return self.call(Added, "PATCH", project_path(project, "categories"), {"labels": labels})

    def review(self, project: str, limit: int = 50) -> Review:
        return self.call(Review, "GET", project_path(project, "review"), query={"limit": limit, "wait": 60})

    def train(self, project: str, on_progress: Callable[[Training], None] | None = None) -> Training:
        """Request a training and wait for its end, whatever its status then."""
        training = self.call(Training, "POST", project_path(project, "trainings"), {})
        return self.await_training(training, on_progress)

    def await_training(
        self, training: Training, on_progress: Callable[[Training], None] | None = None
    ) -> Training:
        while training.status in UNFINISHED:
            if on_progress:
                on_progress(training)
            time.sleep(0.1)
            training = self.call(Training, "GET", project_path(training.project, "trainings", training.id))
        return training

    def trainings(self, project: str) -> list[Training]:
        return self.call(Trainings, "GET", project_path(project, "trainings")).trainings

    def models(self, project: str) -> list[Model]:
        return self.call(Models, "GET", project_path(project, "models")).models

    def model(self, project: str, version: int) -> ModelCard:
        return self.call(ModelCard, "GET", project_path(project, "models", version))

    def promote(self, project: str, version: int) -> Model:
        return self.call(Model, "POST", project_path(project, "models", version, "promote"), {})

    def clusters(self, project: str) -> Clusters:
        return self.call(Clusters, "GET", project_path(project, "clusters"))

    def name_cluster(self, project: str, cluster: int, name: str | None) -> Cluster:
        return self.call(Cluster, "PUT", project_path(project, "clusters", cluster), {"name": name})

    def convert(self, project: str, target: str, categories: dict[str, list[int]] | None = None) -> Converted:
        """Start the categories project `target` from clusters: by default, the named ones."""
        return self.call(
            Converted,
            "POST",
            project_path(project, "conversions"),
            {"project": target, "categories": categories},
        )

    def methods(self) -> Methods:
        return self.call(Methods, "GET", "/v1/methods")

    def analyze(self, project: str, type: str, /, **options: Any) -> Analysis:
        """Run an analysis and wait for its end, whatever its status then. Ctrl-C stops it."""
        analysis = self.call(Analysis, "POST", project_path(project, "analyses"), {"type": type, **options})
        path = project_path(project, "analyses", analysis.id)
        try:
            while analysis.status in UNFINISHED:
                asked = time.monotonic()
                analysis = self.call(Analysis, "GET", path, query={"wait": 30})
                _pace(asked)
        except KeyboardInterrupt:
            self.call(Deleted, "DELETE", path)
            raise
        return analysis

    def analyses(self, project: str) -> list[Analysis]:
        """Newest first, without their results."""
        return self.call(Analyses, "GET", project_path(project, "analyses")).analyses

    def analysis(self, project: str, id: str) -> Analysis:
        return self.call(Analysis, "GET", project_path(project, "analyses", id))

    def submit(
        self,
        project: str,
        documents: Sequence[Any],
        *,
        key: str | None = None,
        wait: float = 0,
        **options: Any,
    ) -> Job:
        """Submit one job of dicts. The options are `model`, `include`, `collect` and `publish`."""
        return self.call(
            Job,
            "POST",
            project_path(project, "jobs"),
            {"documents": documents, **options},
            query={"wait": wait or None},
            headers={"Idempotency-Key": key or secrets.token_hex(16)},  # so that a retry doubles nothing
        )

    def results(self, job: Job) -> Iterator[Result]:
        """Wait for a job's results, in input order."""
        if job.results is not None:
            yield from job.results
            return
        while job.status != "done":
            asked = time.monotonic()
            job = self.call(Job, "GET", f"/v1/jobs/{job.id}", query={"wait": 30})
            if job.status != "done":
                _pace(asked)
        offset: int | None = 0
        while offset is not None:
            page = self.call(ResultPage, "GET", f"/v1/jobs/{job.id}/results", query={"offset": offset})
            yield from page.results
            offset = page.next

    def assign(self, project: str, documents: Documents, **options: Any) -> list[Result]:
        """One result for each document, in order, however many there are."""
        return [result for some in self.stream(project, documents, **options) for _, result in some]

    def stream(
        self, project: str, documents: Documents, *, journal: Journal | None = None, **options: Any
    ) -> Iterator[Answered]:
        """As `assign`, in bounded memory: each job's records with their results."""
        return Pipeline(self, project, journal, options).run(as_records(documents, labelled=False))

    def consume(
        self, project: str, *, group: str | None = None, follow: bool = False
    ) -> Iterator[list[Result]]:
        """The result stream, some results at a time.

        In a `group`, they are acknowledged when the next are asked for, so a crash loses none.
        """
        wait, cursor = 20 if follow else 0, None
        done: list[str] = []
        while True:
            asked = time.monotonic()
            if group:
                delivery = self.call(
                    Delivery,
                    "POST",
                    project_path(project, "groups", group),
                    {"acknowledge": done, "wait": wait},
                )
                results, done = delivery.results, delivery.entries
            else:
                page = self.call(
                    StreamPage, "GET", project_path(project, "results"), query={"after": cursor, "wait": wait}
                )
                results, cursor = page.results, page.next
            if results:
                yield results
            elif follow:
                _pace(asked)
            else:
                return


def project_path(project: str, *parts: str | int) -> str:
    # Dots are escaped too, since `..` would be resolved on the way.
    return "/v1/projects/" + "/".join(
        urllib.parse.quote(str(part), safe="").replace(".", "%2E") for part in (project, *parts)
    )


def _pace(asked: float) -> None:
    """A crowded service answers a `wait` at once; asking again at once would crowd it more."""
    time.sleep(max(0.0, asked + 0.1 - time.monotonic()))
