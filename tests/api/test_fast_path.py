"""A job as plain JSON goes around Flask. A chunked one does not, and must get the same answer."""

import http.client
import json

import pytest

from tests.servers import sample

JOB = json.dumps({"documents": [{"text": "The striker scored twice."}, {"id": 7}]}).encode()


@pytest.fixture(scope="module")
def project(service):
    name = service.project(sample())
    assert list(service.client.assign(name, [{"text": "So that no answer waits for the compiler."}]))
    return name


def answer_by_both_ways(service, path, body=JOB, **headers):
    answers = []
    for content in (body, iter([body])):
        answer = service.http.post(
            path, content=content, headers={"Content-Type": "application/json", **headers}
        )
        said = answer.json() | {"id": None}
        for result in said.get("results", ()):
            del result["job"], result["time"]
        shown = {name: answer.headers.get(name) for name in ("content-type", "www-authenticate")}
        answers.append((answer.status_code, shown, said))
    assert answers[0] == answers[1]
    return answers[0][0]


@pytest.mark.parametrize(
    ("query", "body", "status"),
    [
        ("", JOB, 202),
        ("?wait=60&include=text&include=explanation&collect=false", JOB, 200),
        ("?wait=soon", JOB, 422),
        ("?sheet=%00", JOB, 422),
        ("?model=9", JOB, 404),
        ("", JOB[:-1], 400),
        ("", b'{"documnets": []}', 422),
        ("", json.dumps({"documents": [1] * 10_001}).encode(), 413),
    ],
    ids=lambda value: str(value)[:20],
)
def test_queries_and_bodies(service, project, query, body, status):
    assert answer_by_both_ways(service, f"/v1/projects/{project}/jobs{query}", body) == status


def test_keys(service, project):
    def key(scope, name):
        return (
            "Bearer " + service.http.post("/v1/keys", json={"scope": scope, "project": name}).json()["secret"]
        )

    statuses = {
        "": 401,
        "Bearer unknown": 401,
        key("consume", project): 403,
        key("admin", service.project()): 403,
        key("submit", project): 202,
    }
    for given, status in statuses.items():
        assert answer_by_both_ways(service, f"/v1/projects/{project}/jobs", Authorization=given) == status


def test_nul_is_refused_also_where_the_query_is_not_read(service):
    assert service.http.get("/v1/projects?unread=%00").status_code == 422


def test_projects_that_cannot_serve(service):
    assert answer_by_both_ways(service, "/v1/projects/absent/jobs") == 404
    assert answer_by_both_ways(service, f"/v1/projects/{service.project()}/jobs") == 409


def test_a_connection_serves_on_after_jobs_refusals_and_other_requests(service, project):
    connection = http.client.HTTPConnection("127.0.0.1", service.port)

    def status(method, path, body=None, **headers):
        usual = {"Content-Type": "application/json", "Authorization": f"Bearer {service.key}"}
        connection.request(method, f"/v1/projects/{project}{path}", body, usual | headers)
        response = connection.getresponse()
        assert json.loads(response.read())
        return response.status

    assert status("POST", "/jobs", JOB) == 202
    first_socket = connection.sock
    assert status("POST", "/jobs", JOB, Authorization="Bearer unknown") == 401  # its body is left unread
    assert [status("GET", ""), status("POST", "/jobs", JOB)] == [200, 202]
    assert status("POST", "/jobs", JOB, Expect="100-continue") == 202
    assert connection.sock is first_socket
    assert status("POST", "/jobs", JOB, Connection="close") == 202
    assert connection.sock is None
