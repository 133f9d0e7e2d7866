"""The Python client."""

import os
import secrets
import time
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from classmark import limits, local
from classmark.chunking import Documents, as_records, split_into_chunks
from classmark.client.checkpoint import Checkpoint
from classmark.client.streaming import JobPipeline, RecordResults
from classmark.client.transport import Transport
from classmark.environment import read_environment
from classmark.errors import ClassmarkError, Unavailable
from classmark.messages.analyses import Analyses, Analysis, Methods
from classmark.messages.base import Deleted
from classmark.messages.categories import Categories, Category, ImportedScheme, SchemeCategory
from classmark.messages.clusters import Cluster, Clusters, Converted
from classmark.messages.documents import (
    Added,
    Assignment,
    DocumentPage,
    Refusal,
    Review,
    StoredDocument,
)
from classmark.messages.jobs import Delivery, Job, Result, ResultPage, StreamPage
from classmark.messages.projects import Project, Projects
from classmark.messages.trainings import UNFINISHED, Model, ModelCard, Models, Training, Trainings
from classmark.messages.uploads import OnIdClash, printable_name
from classmark.readers import Record


class Client:
    """A client of one classmark service, safe to share between threads.

    A document is a dict, a string (its text), or a `Path` to a file or folder of documents. A bad document
    gets an error in its place; other failures raise `ClassmarkError`. For a route that has no method here,
    use `call(answer_type, method, path, body)`.

    Args:
        url: The service's address. The default is `CLASSMARK_URL`, else the service that `classmark up` runs
            on this machine.
        key: An access key. The default is `CLASSMARK_API_KEY`, else the local service's own key.
        patience: How many seconds to keep trying while a service that has answered before is away. A full
            project is waited for without limit.
        on_wait: Called with the error each time that a request has to wait and try again.

    Example:
        >>> client = Client()
        >>> _ = client.put_project("helpdesk")
        >>> billing = [f"My card was charged twice for invoice {n}" for n in range(30)]
        >>> delivery = [f"The courier has lost parcel {n}" for n in range(30)]
        >>> _ = client.add("helpdesk", [{"text": text, "labels": ["billing"]} for text in billing])
        >>> _ = client.add("helpdesk", [{"text": text, "labels": ["delivery"]} for text in delivery])
        >>> client.train("helpdesk").status
        'promoted'
        >>> [result] = client.assign("helpdesk", "The courier has lost my parcel")
        >>> result.labels
        ['delivery']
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
            service = local.find_service(environment)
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
        """List the projects that the key may see."""
        return self.call(Projects, "GET", "/v1/projects").projects

    def project(self, project: str) -> Project:
        """Return a project's settings, document counts, serving model and warnings.

        Args:
            project: The project's name.

        Example:
            >>> client.project("helpdesk").kind
            'categories'
        """
        return self.call(Project, "GET", project_path(project))

    def put_project(self, project: str, /, **settings: Any) -> Project:
        """Create a project, or change some of its settings, and return it.

        Args:
            project: The project's name: small letters, digits, dashes and underscores.
            **settings: The settings to change, such as `kind`, `profile` or `precision`. The others keep
                their values.

        Example:
            >>> client.put_project("themes-of-mail", kind="clusters", clusters=8).clusters
            8
            >>> client.delete_project("themes-of-mail")
        """
        return self.call(Project, "PUT", project_path(project), settings)

    def delete_project(self, project: str) -> None:
        """Delete a project with its documents, models, jobs, results and keys.

        Args:
            project: The project's name.
        """
        self.call(Deleted, "DELETE", project_path(project))

    def add(
        self,
        project: str,
        documents: Documents,
        on_batch: Callable[[list[Record], Added], None] | None = None,
        *,
        on_id_clash: OnIdClash | None = None,
        prefer_added: bool = False,
        file_name: str | None = None,
        seen_batch: str | None = None,
    ) -> list[Added]:
        """Store documents and labels, and return one `Added` for each batch that they took.

        A document with only `id` and `labels` is a correction: it labels the content last seen under that id.

        Args:
            project: The project's name.
            documents: Dicts, strings or `Path`s, or one of them alone.
            on_batch: Called after each batch, with its records and what became of them.
            on_id_clash: What to do when an id already stands for other content. "replace" overwrites. "keep"
                stores the new document under a new id. "refuse" raises `Conflict` if most of a batch's known
                ids bring unrelated texts, and overwrites otherwise. The default is "refuse" for a `Path` or a
                list that holds one, and "replace" for the rest.
            prefer_added: Whether a correction goes to the added document of its id, even if a job has sent
                another text under that id since.
            file_name: What the list of batches shows as their origin. The default is the `Path`s' names.
            seen_batch: The `batch` that the documents had when you read them, or "none". Labels that someone
                has given since are then kept, and the document gets the error `disagreement`.

        Example:
            >>> _ = client.put_project("letters")
            >>> _ = client.add("letters", {"id": "1", "text": "Please refund my order"})
            >>> [added] = client.add("letters", {"id": "1", "labels": ["billing"]})
            >>> added.updated
            1
            >>> [added] = client.add("letters", {"id": "1", "text": "Where is it?"}, on_id_clash="keep")
            >>> added.created
            1
            >>> client.delete_project("letters")
        """
        batches, most = [], limits.REQUEST_DOCUMENTS
        given = documents if isinstance(documents, list | tuple) else [documents]
        files = [Path(item).name for item in given if isinstance(item, os.PathLike)]
        query = {
            "on_id_clash": on_id_clash or ("refuse" if files else None),
            "prefer_added": prefer_added or None,
            "seen_batch": seen_batch,
            "file_name": printable_name(file_name or ", ".join(files)) or None,
        }
        for part in split_into_chunks(
            as_records(documents, labelled=True), most, limits.REQUEST_BYTES // 2, most
        ):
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
        """Iterate over stored documents, newest first: the added ones, then those collected from jobs.

        Args:
            project: The project's name.
            **filters: Any of `id` (a list), `label`, `labelled`, `labelled_by`, `batch`, `cluster`, `search`,
                `answer`, `status`, `since`, `until` and `metadata` (a dict of keys to a value or a list of
                them). With `excerpt=True`, each has only the start of its text.

        Example:
            >>> [document.text for document in client.documents("helpdesk", search="invoice 17")]
            ['My card was charged twice for invoice 17']
        """
        metadata = filters.pop("metadata", None) or {}
        query = {"limit": 1000} | filters | {f"metadata.{key}": value for key, value in metadata.items()}
        while True:
            page = self.call(DocumentPage, "GET", project_path(project, "documents"), query=query)
            yield from page.documents
            if page.next is None:
                return
            query["after"] = page.next

    def delete_documents(
        self, project: str, *, batch: str | None = None, id: str | None = None, labelled_by: str | None = None
    ) -> int:
        """Take out a batch or the LLM's labels, or erase a document. Return how many documents it affected.

        Args:
            project: The project's name.
            batch: The batch to undo. What it changed is restored, and what another batch also gave stays.
            id: The document to erase with its history.
            labelled_by: `"llm"`, to take out all the LLM's labels. Give one of these three.

        Example:
            >>> [added] = client.add("helpdesk", {"text": "A mistake", "labels": ["billing"]})
            >>> client.delete_documents("helpdesk", batch=added.batch)
            1
        """
        return self.call(
            Deleted,
            "DELETE",
            project_path(project, "documents"),
            query={"batch": batch, "id": id, "labelled_by": labelled_by},
        ).deleted

    def categories(self, project: str) -> list[Category]:
        """List the categories with their numbers of documents, commonest first, also those that have none.

        Args:
            project: The project's name.

        Example:
            >>> sorted((category.label, category.documents) for category in client.categories("helpdesk"))
            [('billing', 30), ('delivery', 30)]
        """
        path = project_path(project, "categories")
        pages = [self.call(Categories, "GET", path)]
        while after := pages[-1].next:
            pages.append(self.call(Categories, "GET", path, query={"after": after}))
        return [category for page in pages for category in page.categories]

    def import_categories(
        self,
        project: str,
        categories: Sequence[SchemeCategory | dict[str, Any]],
        *,
        closed: bool | None = None,
    ) -> ImportedScheme:
        """Make these categories the project's scheme. Others stay only if they have documents.

        Args:
            project: The project's name.
            categories: Each has a `label`, which is its path, and may have an `id`, a `description` and
                `aliases`. `classmark.readers.schemes.read_scheme_path` reads them from a file.
            closed: Whether other labels are refused from now on. By default they are if there are ids.

        Example:
            >>> scheme = [{"label": "billing", "aliases": ["invoices"]}, {"label": "delivery"}]
            >>> client.import_categories("helpdesk", scheme).categories
            2
        """
        body = {"categories": categories, "closed": closed}
        return self.call(ImportedScheme, "PUT", project_path(project, "categories"), body)

    def rename(self, project: str, labels: dict[str, str]) -> Added:
        """Rename, move or merge categories, as a batch that can be undone. Answers use the new names at once.

        Args:
            project: The project's name.
            labels: Each old label with its new one. A new label that is in use merges the two.

        Example:
            >>> renamed = client.rename("helpdesk", {"billing": "payments"})
            >>> renamed.updated
            30
            >>> _ = client.delete_documents("helpdesk", batch=renamed.batch)
        """
        return self.call(Added, "PATCH", project_path(project, "categories"), {"labels": labels})

    def review(self, project: str, limit: int = 50) -> Review:
        """Return the documents most worth labelling, and the labels most likely to be wrong.

        Args:
            project: The name of a trained categories project.
            limit: The most documents in each of the two lists, up to 200.
        """
        return self.call(Review, "GET", project_path(project, "review"), query={"limit": limit, "wait": 60})

    def reserve_review(
        self, project: str, reviewer: str, limit: int = 10, *, check: bool = False
    ) -> Assignment:
        """Return documents to review that no other reviewer has, and reserve them for 30 seconds each.

        Args:
            project: The name of a trained categories project.
            reviewer: Any name that no other reviewer uses. What it had reserved before is given back.
            limit: The most documents, up to 200. 0 only gives back.
            check: Whether to take the labels most likely to be wrong, and not the documents to label.
        """
        body = {"reviewer": reviewer, "limit": limit, "queue": "to_check" if check else "to_label"}
        return self.call(
            Assignment, "POST", project_path(project, "review"), body | {"wait": 60 if limit else 0}
        )

    def train(self, project: str, on_progress: Callable[[Training], None] | None = None) -> Training:
        """Request a training and return it when it has ended, whether promoted, rejected, skipped or failed.

        Args:
            project: The project's name.
            on_progress: Called with the training, again and again, until it ends.
        """
        training = self.call(Training, "POST", project_path(project, "trainings"), {})
        return self.await_training(training, on_progress)

    def await_training(
        self, training: Training, on_progress: Callable[[Training], None] | None = None
    ) -> Training:
        """Wait for a training to end, and return it as it then is.

        Args:
            training: A training that is queued or running.
            on_progress: Called with the training, again and again, until it ends.
        """
        while training.status in UNFINISHED:
            if on_progress:
                on_progress(training)
            time.sleep(0.1)
            training = self.call(Training, "GET", project_path(training.project, "trainings", training.id))
        return training

    def trainings(self, project: str) -> list[Training]:
        """List a project's trainings, newest first.

        Args:
            project: The project's name.
        """
        return self.call(Trainings, "GET", project_path(project, "trainings")).trainings

    def models(self, project: str) -> list[Model]:
        """List a project's model versions.

        Args:
            project: The project's name.

        Example:
            >>> [model.version for model in client.models("helpdesk")]
            [1]
        """
        return self.call(Models, "GET", project_path(project, "models")).models

    def model(self, project: str, version: int) -> ModelCard:
        """Return the card of a model version, with its metrics and report.

        Args:
            project: The project's name.
            version: The version's number.
        """
        return self.call(ModelCard, "GET", project_path(project, "models", version))

    def promote(self, project: str, version: int) -> Model:
        """Make a version the serving one, to roll back or to overrule the gate.

        Args:
            project: The project's name.
            version: The version's number.
        """
        return self.call(Model, "POST", project_path(project, "models", version, "promote"), {})

    def export_model(self, project: str, version: int, file: str | os.PathLike[str]) -> None:
        """Write a model version to one file, with its categories, settings and card.

        Args:
            project: The project's name.
            version: The version's number.
            file: The file to write. It is replaced only once the whole model has arrived.
        """
        self._transport.download(project_path(project, "models", version, "file"), Path(file))

    def import_model(self, project: str, file: str | os.PathLike[str]) -> Model:
        """Make an exported model a new version of a project. It serves at once only if no other can.

        Args:
            project: The project's name. It is created if it is new.
            file: A file that `export_model` wrote.
        """
        return self._transport.upload(Model, project_path(project, "models"), Path(file))

    def clusters(self, project: str, since: str | None = None) -> Clusters:
        """Return the clusters of a clusters project, or the running stories of a project that tracks them.

        Args:
            project: The project's name.
            since: An ISO 8601 date. With it, all stories with an article since then, closed ones too.
        """
        return self.call(Clusters, "GET", project_path(project, "clusters"), query={"since": since})

    def merge_stories(self, project: str, ids: list[int]) -> Cluster:
        """Merge stories into the oldest of them, and return that one. It cannot be undone.

        Args:
            project: The project's name.
            ids: The ids of two or more stories.
        """
        return self.call(Cluster, "POST", project_path(project, "merges"), {"ids": ids})

    def name_cluster(self, project: str, cluster: int, name: str | None) -> Cluster:
        """Give a cluster or a story a name, which stays with its id through retrainings and merges.

        Args:
            project: The project's name.
            cluster: The cluster's id.
            name: The new name. None removes a given one.
        """
        return self.call(Cluster, "PUT", project_path(project, "clusters", cluster), {"name": name})

    def convert(self, project: str, target: str, categories: dict[str, list[int]] | None = None) -> Converted:
        """Start a categories project whose labels are another project's clusters.

        Args:
            project: The name of the clusters project.
            target: The name of the new project.
            categories: Each label with the ids of its clusters. By default, each named cluster is a category.
        """
        return self.call(
            Converted,
            "POST",
            project_path(project, "conversions"),
            {"project": target, "categories": categories},
        )

    def methods(self) -> Methods:
        """List the methods, features and analyses that the service offers."""
        return self.call(Methods, "GET", "/v1/methods")

    def analyze(self, project: str, type: str, /, **options: Any) -> Analysis:
        """Run an analysis and return it when it has ended, whatever its status. Ctrl-C stops it.

        Args:
            project: The project's name.
            type: One of the analyses that `methods` lists.
            **options: That analysis's options.
        """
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
        """List a project's analyses, newest first, without their results.

        Args:
            project: The project's name.
        """
        return self.call(Analyses, "GET", project_path(project, "analyses")).analyses

    def analysis(self, project: str, id: str) -> Analysis:
        """Return an analysis, with its result if it is done.

        Args:
            project: The project's name.
            id: The analysis's id.
        """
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
        """Submit one job, and return it. `results` reads its answers.

        Args:
            project: The project's name.
            documents: Up to 10,000 dicts.
            key: An idempotency key. The same job, sent again under it, is not run twice.
            wait: How many seconds to wait for the results, up to 60.
            **options: `model` is a version to use in place of the serving one. `top` is how many `scores`
                each result has. `include` lists extra fields, such as "explanation". `collect=False` keeps
                the documents out of the store, and `publish=False` keeps the results from consumers and
                webhooks.

        Example:
            >>> job = client.submit("helpdesk", [{"id": "t1", "text": "My card was charged twice"}])
            >>> [(result.id, result.labels) for result in client.results(job)]
            [('t1', ['billing'])]
        """
        return self.call(
            Job,
            "POST",
            project_path(project, "jobs"),
            {"documents": documents, **options},
            query={"wait": wait or None},
            headers={"Idempotency-Key": key or secrets.token_hex(16)},  # so that a retry doubles nothing
        )

    def results(self, job: Job) -> Iterator[Result]:
        """Iterate over a job's results in input order, waiting for those that are not ready.

        Args:
            job: What `submit` returned.
        """
        if job.results is not None:
            yield from job.results
            return
        # They are read as they come, since fetching pauses while a project is full of unread results.
        offset: int | None = 0
        while offset is not None:
            page = self.call(ResultPage, "GET", f"/v1/jobs/{job.id}/results", query={"offset": offset})
            yield from page.results
            offset = page.next
            if offset is not None and not page.results:
                asked = time.monotonic()
                if self.call(Job, "GET", f"/v1/jobs/{job.id}", query={"wait": 2}).status != "done":
                    _pace(asked)

    def assign(self, project: str, documents: Documents, **options: Any) -> list[Result]:
        """Categorize or cluster any number of documents, and return one result for each, in order.

        Args:
            project: The project's name.
            documents: Dicts, strings or `Path`s, or one of them alone.
            **options: The job's options, as for `submit`.

        Example:
            >>> [result] = client.assign("helpdesk", "The courier has lost my parcel", top=1)
            >>> result.status, [score["label"] for score in result.scores]
            ('ok', ['delivery'])
        """
        return [result for some in self.stream(project, documents, **options) for _, result in some]

    def stream(
        self, project: str, documents: Documents, *, checkpoint: Checkpoint | None = None, **options: Any
    ) -> Iterator[RecordResults]:
        """Do as `assign` does in bounded memory: yield each job's records, paired with their results.

        Args:
            project: The project's name.
            documents: Dicts, strings or `Path`s, or one of them alone.
            checkpoint: Lets an interrupted run go on where it stopped.
            **options: The job's options, as for `submit`.

        Example:
            >>> for answered in client.stream("helpdesk", ["My card was charged twice"]):
            ...     for record, result in answered:
            ...         print(record.place, result.labels)
            document 1 ['billing']
        """
        return JobPipeline(self, project, checkpoint, options).run(as_records(documents, labelled=False))

    def consume(
        self, project: str, *, group: str | None = None, follow: bool = False
    ) -> Iterator[list[Result]]:
        """Read the project's result stream from its oldest result, yielding some results at a time.

        Args:
            project: The project's name.
            group: A consumer group, which remembers its place. Results are acknowledged when the next are
                asked for, so a crash loses none.
            follow: Whether to wait for new results at the end, and so never stop.

        Example:
            >>> _ = client.assign("helpdesk", {"id": "t2", "text": "My parcel is late"})
            >>> "t2" in [result.id for results in client.consume("helpdesk") for result in results]
            True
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
    """Build the URL path of a project, or of something in it."""
    # Dots are escaped too, since `..` would be resolved on the way.
    return "/v1/projects/" + "/".join(
        urllib.parse.quote(str(part), safe="").replace(".", "%2E") for part in (project, *parts)
    )


def _pace(asked: float) -> None:
    """Sleep until 0.1 s after `asked`, the monotonic time of the last request.

    A busy service ignores `wait` and answers at once, so a polling loop would otherwise flood it.
    """
    time.sleep(max(0.0, asked + 0.1 - time.monotonic()))
