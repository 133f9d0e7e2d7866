"""The main job over HTTP, against the whole service."""

import json
import secrets
import socket

import pytest

from tests.servers import sample, until

SPORT = {"text": "The striker scored twice in the second half, and the team won the league match."}


def submit(service, project, documents, **body):
    """Asks again under the same key, since a worker that has to compile may outlast one wait."""
    path, key = f"/v1/projects/{project}/jobs?wait=60", {"Idempotency-Key": secrets.token_hex(8)}

    def ended():
        answer = service.http.post(path, json={"documents": documents, **body}, headers=key)
        return answer.status_code != 202 and answer

    answer = until(ended)
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_a_consumer_group_gets_what_http_gets(service):
    project = service.project(sample())
    stream = f"classmark:results:{project}"
    service.redis.xgroup_create(stream, "reader", "0", mkstream=True)
    job = submit(service, project, [SPORT | {"id": n, "metadata": {"n": n}} for n in range(600)])
    [[_, entries]] = service.redis.xreadgroup("reader", "one", {stream: ">"})
    consumed = sorted(
        (json.loads(fields["result"]) for _, fields in entries), key=lambda result: result["index"]
    )
    assert consumed == job["results"]
    assert [(r["id"], r["metadata"], r["labels"]) for r in consumed] == [
        (str(n), {"n": n}, ["sport"]) for n in range(600)
    ]


def test_a_bad_document_fails_alone_and_can_be_told_by_its_id(service, news):
    bad = [
        None,
        {"id": "blank", "text": " "},
        {"id": "typo", "body": "a"},
        {"id": "big", "text": "a" * (9 << 20)},
    ]
    *errors, good = submit(service, news, [*bad, SPORT | {"labels": {"ignored": 1}}])["results"]
    codes = ["invalid_document", "empty_document", "invalid_document", "document_too_large"]
    assert [result["error"]["code"] for result in errors] == codes
    assert [result["id"] for result in errors[1:]] == ["blank", "typo", "big"]
    assert good["labels"] == ["sport"]


def test_a_page_is_read_explained_and_collected_as_extracted(service, news):
    html = f"<title>Report</title><nav>Home</nav><article><p>{SPORT['text']}</p></article>"
    [result] = submit(service, news, [{"id": "page", "html": html}], include=["text", "explanation"])[
        "results"
    ]
    assert (result["labels"], result["title"], result["text"]) == (["sport"], "Report", SPORT["text"])
    assert result["explanation"][0]["term"] in html
    [stored] = service.client.documents(news, id="page")
    assert (stored.text, stored.html, stored.prediction.label) == (SPORT["text"], None, "sport")


def test_a_job_can_keep_its_documents_out_of_the_store(service, news):
    submit(service, news, [SPORT | {"id": "private"}], collect=False)
    assert not list(service.client.documents(news, id="private"))


def test_json_lines_and_uploads_keep_a_bad_lines_place(service, news):
    jobs = f"/v1/projects/{news}/jobs?wait=60&include=text"
    lines = f"{json.dumps(SPORT)}\r\n\n{{oops\n{json.dumps(SPORT)}"
    for answer in (
        service.http.post(jobs, content=lines, headers={"Content-Type": "application/x-ndjson"}),
        service.http.post(jobs, files={"file": ("in.jsonl", lines)}),
    ):
        first, bad, last = answer.json()["results"]
        assert first["text"] == last["text"] == SPORT["text"]
        assert "line 3" in bad["error"]["message"].lower()


def test_an_uploaded_table_is_trained_on(service):
    path = f"/v1/projects/{service.project()}/documents"
    table = {"file": ("tickets.csv", "Note;Desk\nMy parcel is late;Shipping\nI was charged twice;Billing\n")}
    assert service.http.post(f"{path}?text_column=Note&label_column=Desk", files=table).json()["created"] == 2
    listed = service.http.get(path).json()["documents"]
    assert sorted(document["labels"] for document in listed) == [["Billing"], ["Shipping"]]
    assert service.http.post(path, json={"documents": listed}).json()["unchanged"] == 2


def test_uploaded_rows_that_share_an_id_are_all_kept_with_a_note(service):
    table = {"file": ("notes.csv", "id,text\n7,My parcel is late\n7,I was charged twice\n")}
    path = f"/v1/projects/{service.project(kind='clusters')}/documents?labelled=false"
    added = service.http.post(path, files=table).json()
    assert (added["created"], len(added["notes"])) == (2, 1)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code", "word"),
    [
        ("POST", "/v1/projects/nowhere/jobs", '{"documents": []}', 404, "unknown_project", "nowhere"),
        ("POST", "/jobs", '{"documents": [], "model": 99}', 404, "unknown_model", "99"),
        ("POST", "/jobs", '{"documents": [', 400, "malformed_json", "JSON"),
        ("POST", "/jobs", '{"documents": ' + "[" * 99_999, 400, "malformed_json", "nested"),
        ("POST", "/jobs", '{"documents": [], "modle": 1}', 422, "invalid_request", "modle"),
        ("POST", "/jobs?wiat=1", '{"documents": []}', 422, "invalid_request", "wiat"),
        ("POST", "/jobs", json.dumps({"documents": [1] * 10_001}), 413, "too_many_documents", "10,000"),
        ("POST", "/jobs", '{"documents": [' + "1," * (3 << 20) + "1]}", 413, "too_many_documents", "10,000"),
        ("PUT", "", '{"retrain_evry": 5}', 422, "invalid_setting", "retrain_evry"),
        ("PUT", "", '{"webhook": "http://[::1/x"}', 422, "invalid_setting", "URL"),
        ("PUT", "/v1/projects/News", "{}", 422, "invalid_name", "a-z"),
        ("DELETE", "/documents", None, 422, "invalid_request", "batch"),
        ("POST", "", "{}", 405, "method_not_allowed", "POST"),
        ("GET", "/documents?search=" + "a" * 9000, None, 414, "bad_request", "8190"),
        ("GET", "/v1/jobs/0", None, 404, "unknown_job", "keep_results"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_a_problem_that_names_it(service, news, method, path, body, status, code, word):
    answer = service.http.request(
        method, path if path.startswith("/v1") else f"/v1/projects/{news}{path}", content=body
    )
    assert answer.headers["Content-Type"] == "application/problem+json"
    assert (answer.status_code, answer.json()["code"]) == (status, code)
    assert word in answer.json()["detail"]


def test_a_body_past_the_limit_is_refused_announced_or_not(service, news):
    jobs = f"/v1/projects/{news}/jobs"
    with socket.create_connection(("127.0.0.1", service.port), 90) as link:
        headers = f"Host: x\r\nAuthorization: Bearer {service.key}\r\nContent-Length: {1 << 30}"
        link.sendall(f"POST {jobs} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 413"
    chunked = iter([b" " * (1 << 20)] * 64 + [b"{}"])
    assert service.http.post(jobs, content=chunked).status_code == 413


def test_two_label_columns_stop_an_upload_only_where_labels_are_stored(service):
    table = {"file": ("notes.csv", b"text,label,category\nHeavy rain,wet,weather\n")}
    for kind, status in (("categories", 422), ("clusters", 200)):
        path = f"/v1/projects/{service.project(kind=kind)}/documents"
        assert service.http.post(path, files=table).status_code == status


def test_the_stream_can_be_read_over_http_by_cursor_or_as_a_group(service):
    project = service.project(sample())
    path = f"/v1/projects/{project}"
    results = submit(service, project, [SPORT] * 3)["results"]
    page = service.http.get(f"{path}/results?limit=2").json()
    assert (
        page["results"] + service.http.get(f"{path}/results?after={page['next']}").json()["results"]
        == results
    )

    delivery = service.http.post(f"{path}/groups/desk", json={"limit": 2}).json()
    assert service.http.get(f"{path}/groups").json()["groups"] == [
        {"name": "desk", "pending": 2, "unread": 1}
    ]
    rest = service.http.post(f"{path}/groups/desk", json={"acknowledge": delivery["entries"]}).json()
    assert delivery["results"] + rest["results"] == results
    service.http.delete(f"{path}/groups/desk").raise_for_status()
    assert service.http.post(f"{path}/groups/classmark-webhook", json={}).json()["code"] == "invalid_name"
    assert service.http.get(f"{path}/groups").json()["groups"] == []


def test_a_name_that_comes_back_has_nothing_of_the_deleted_project(service):
    project = service.project(sample())
    job = submit(service, project, [SPORT])
    service.client.delete_project(project)
    assert service.http.get(f"/v1/jobs/{job['id']}").status_code == 404
    assert not (service.home / "models" / project).exists()
    service.client.put_project(project)
    service.client.add(
        project, [document | {"labels": [document["labels"][0] + "!"]} for document in sample()]
    )
    assert service.client.train(project).model == 1
    assert service.published(project) == []
    assert submit(service, project, [SPORT])["results"][0]["labels"] == ["sport!"]
