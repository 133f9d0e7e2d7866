"""The routes that answer with a file: a job's own file with its results, and stored documents."""

import collections
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TypeVar

import flask
import msgspec
from flask import Response

from classmark.errors import Conflict
from classmark.messages import validation
from classmark.messages.documents import DocumentDownload, DocumentPage, StoredDocument
from classmark.messages.jobs import Job, Membership, Result
from classmark.messages.uploads import FileQuery, printable_name
from classmark.readers import Findings, Record
from classmark.readers.previews import read_upload
from classmark.server.ledger import jobs
from classmark.server.services import services
from classmark.server.store import stories
from classmark.server.store.projects import ProjectRecord
from classmark.writers.documents import answered_output
from classmark.writers.files import Output, write_file
from classmark.writers.results import result_output, row_with_result
from classmark_api import bodies
from classmark_api.backpressure import large_body_slot
from classmark_api.routes.documents import list_documents
from classmark_api.routes.jobs import find_job
from classmark_api.routing import find_project, route

T = TypeVar("T")
_PAGE = 1000
_OWN_ENDINGS = {"spreadsheet": ".xlsx", "parquet": ".parquet", "json": ".jsonl"}


@route("POST", "/v1/jobs/<token:job_id>/file", "submit", files=True)
def add_results_to_file(job_id: str, query: FileQuery) -> Response:
    """Get a finished job's file back in its own format, with each row's result.

    Send the file again, with the same options. The header `Classmark-Statuses` counts the results.
    """
    job = find_job(job_id)
    if job.status != "done":
        raise Conflict("no_result", f"The job has answered {job.done:,} of its {job.total:,} documents.")
    options = bodies.read_options(query, find_project(job.project).settings, labelled=False)
    findings, statuses = Findings(), collections.Counter(ok=0, unsure=0, error=0)
    with large_body_slot():
        file, name = bodies.uploaded_file()
        records = read_upload(file, name, options, findings)
        first = list(itertools.islice(records, 1))  # reading it fills in the findings
        output = result_output(all_scores=False, with_places=len(findings.sheets_read) > 1)
        response = _send(
            _download_name(name, findings),
            _with_results(itertools.chain(first, records), job, statuses),
            replace(output, to_json=row_with_result),
            findings.delimiter,
        )
    response.headers["Classmark-Statuses"] = msgspec.json.encode(statuses).decode()
    return response


@route("GET", "/v1/projects/<name>/documents/file", "teach")
def download_documents(name: str, query: DocumentDownload) -> Response:
    """Download all the stored documents that match, with their labels and answers, as one file."""
    with large_body_slot():
        return _send(f"{name}.{query.format}", _all_documents(name, query), answered_output())


def file_response(path: Path, name: str) -> Response:
    """Return a response that downloads the file as `name`. It is already open, so it may be deleted."""
    response = flask.send_file(path.open("rb"), "application/octet-stream", True, name, conditional=False)
    response.content_length = path.stat().st_size
    return response


def _with_results(
    records: Iterable[Record], job: Job, statuses: collections.Counter[str]
) -> Iterator[tuple[Record, Result]]:
    """Yield each record of the file with its result, and count the results' statuses in `statuses`.

    Raise Conflict if the records differ from the job's documents in number or in ids.
    """
    for record, result in itertools.zip_longest(records, _all_results(job)):
        if not (record and result and (result.error or result.id == _id_of(record))):
            raise Conflict("other_file", "This is not the job's file, or it was read with other options.")
        statuses[result.status] += 1
        yield record, result


def _id_of(record: Record) -> str | None:
    return validation.parse(validation.encode(record.document)).id if record.document else None


def _all_results(job: Job) -> Iterator[Result]:
    project = find_project(job.project)
    offset: int | None = 0
    while offset is not None:
        page = jobs.results(services().ledger, job.id, offset, _PAGE)
        results = _decoded(page).results
        if project.capabilities.tracks_stories:
            _update_stories(project, [result.cluster for result in results if result.cluster])
        yield from results
        offset = page.next


def _update_stories(project: ProjectRecord, memberships: list[Membership]) -> None:
    """Update the stories' ids and names in place, since they may have been merged or renamed since."""
    with services().database.connect() as db:
        ids = {old: stories.current_id(db, project.id, old) for old in {one["id"] for one in memberships}}
        names = stories.names(db, project.id, set(ids.values()))
    for story in memberships:
        story["id"] = ids[story["id"]]
        story["name"] = names.get(story["id"], story["name"])


def _all_documents(name: str, query: DocumentDownload) -> Iterator[StoredDocument]:
    page = DocumentPage([], next=query.after or "")
    while page.next is not None:
        page = list_documents(name, msgspec.structs.replace(query, after=page.next, limit=_PAGE))
        yield from _decoded(page).documents


def _decoded(message: T) -> T:
    """Encode and decode a message, so that the parts held as raw JSON become objects too."""
    return msgspec.json.decode(msgspec.json.encode(message), type=type(message))


def _download_name(name: str, findings: Findings) -> str:
    """Return the download's name, such as `news-sorted.csv` for the upload `news.csv.gz`.

    TSV, JSON, JSON Lines and Parquet keep their format. Any workbook becomes XLSX, and the rest CSV.
    """
    given = PurePath(re.sub(r"\.(gz|bz2|xz|zstd?)$", "", name, flags=re.I))
    ending = ".tsv" if findings.delimiter == "\t" else _OWN_ENDINGS.get(findings.format or "", ".csv")
    if ending == ".jsonl" and given.suffix.lower() == ".json":
        ending = ".json"
    return f"{printable_name(given.stem)}-sorted{ending}"


def _send(name: str, items: Iterable[T], output: Output[T], delimiter: str | None = None) -> Response:
    """Write the whole file before answering, so that a failure is an error and not a file cut short."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"download{PurePath(name).suffix}")
        write_file(path, items, output, delimiter)
        return file_response(path, name)
