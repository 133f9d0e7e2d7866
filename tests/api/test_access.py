"""Nobody gets in without a key, or beyond it."""

import re

import pytest
import redis

from tests.servers import sample, until

JOB = {"documents": [{"text": "The team won the match."}]}


def make_key(service, scope, project):
    key = service.http.post("/v1/keys", json={"scope": scope, "project": project}).json()
    return key, {"Authorization": f"Bearer {key['secret']}"}


def operations(service, project):
    """Every documented operation, with the scope that it asks for."""
    for template, methods in service.http.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            path = re.sub(r"{\w+}", "1", template.replace("{name}", project))
            yield method, path, operation["security"][0]["key"][0] if operation["security"] else None


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic a2V5"])
def test_only_three_paths_need_no_key(service, news, header):
    statuses = {
        path: service.http.request(method, path, headers={"Authorization": header}).status_code
        for method, path, _ in operations(service, news)
    }
    assert {path for path, status in statuses.items() if status != 401} == {
        "/healthz",
        "/readyz",
        "/openapi.json",
    }


def test_no_route_answers_a_lesser_scope_or_another_projects_key(service, news):
    _, foreign = make_key(service, "admin", service.project())
    _, submit = make_key(service, "submit", news)
    _, teach = make_key(service, "teach", news)
    for method, path, scope in operations(service, news):
        refused = {"admin": [submit, teach], "teach": [submit]}.get(scope, []) + [foreign] * (news in path)
        for headers in refused:
            assert service.http.request(method, path, headers=headers).status_code == 403, (method, path)


def test_a_project_key_sees_no_other_projects_jobs_names_or_keys(service, news):
    own = service.project()
    _, headers = make_key(service, "admin", own)
    other, _ = make_key(service, "submit", news)
    job = service.http.post(f"/v1/projects/{news}/jobs", json=JOB).json()["id"]
    for method, path in [
        ("GET", f"/v1/jobs/{job}/results"),
        ("DELETE", f"/v1/jobs/{job}"),
        ("DELETE", f"/v1/keys/{other['id']}"),
    ]:
        assert service.http.request(method, path, headers=headers).status_code == 404
    assert service.http.post("/v1/keys", json={"scope": "admin"}, headers=headers).status_code == 403
    for path in ("/v1/projects", "/v1/keys", "/metrics", "/v1/status"):
        assert news not in service.http.get(path, headers=headers).raise_for_status().text


def test_a_key_works_until_it_is_revoked_and_is_stored_nowhere(service, news):
    secret = service.cli(
        "keys", "create", "--project", news, "--scope", "submit", "--name", "crawler"
    ).stdout.strip()
    headers = {"Authorization": f"Bearer {secret}"}
    assert service.http.post(f"/v1/projects/{news}/jobs", json=JOB, headers=headers).status_code == 202
    [line] = [line for line in service.cli("keys", "list").stdout.splitlines() if "crawler" in line]
    service.cli("keys", "revoke", line.split()[0])
    assert service.http.post(f"/v1/projects/{news}/jobs", json=JOB, headers=headers).status_code == 401
    assert not any(
        secret.encode() in path.read_bytes() for path in [service.log, *service.home.glob("classmark.db*")]
    )


def test_a_consumer_reads_its_projects_results_and_nothing_else(service, news):
    project = service.project(sample())
    stream = f"classmark:results:{project}"
    url = service.cli("keys", "create", "--project", project, "--scope", "consume").stdout.strip()
    consumer = redis.Redis.from_url(url, protocol=2)
    consumer.xgroup_create(stream, "desk", "0", mkstream=True)
    service.client.assign(project, JOB["documents"])
    [[_, [(entry, _)]]] = consumer.xreadgroup("desk", "one", {stream: ">"})
    assert consumer.xack(stream, "desk", entry) == 1
    for command in (
        f"XLEN classmark:results:{news}",
        "KEYS *",
        f"DEL {stream}",
        f"XADD {stream} * a b",
        "EVAL 1 0",
    ):
        with pytest.raises(redis.exceptions.NoPermissionError):
            consumer.execute_command(*command.split())

    user = consumer.get_connection_kwargs()["username"]
    service.redis.acl_deluser(user)  # as a restart of Redis does
    until(lambda: user in service.redis.acl_users())
    service.client.delete_project(project)
    assert user not in service.redis.acl_users()


def test_only_an_admin_sees_the_secrets_in_a_projects_urls(service):
    url = f"http://me:secret@127.0.0.1:{service.port}/secret?token=secret"
    name = service.project(feeds=[url], webhook=url)
    _, teacher = make_key(service, "teach", name)
    for path in ("/v1/projects", f"/v1/projects/{name}"):
        shown = service.http.get(path, headers=teacher).text
        assert "secret" not in shown
        assert "http://127.0.0.1/..." in shown
    assert service.client.project(name).feeds == [url]
    service.client.delete_project(name)


def test_only_a_key_for_the_whole_service_names_an_encoders_model_or_folder(service):
    project = service.project()
    path, (_, headers) = f"/v1/projects/{project}", make_key(service, "admin", project)
    for encoder, status in {
        "multilingual": 200,
        "/models/own": 403,
        "owner/model": 403,
        "../x/y": 422,
    }.items():
        assert service.http.put(path, json={"encoder": encoder}, headers=headers).status_code == status
    for key in ({}, headers):  # once it is set, the project's key may send it back with other settings
        assert service.http.put(path, json={"encoder": "/models/own"}, headers=key).status_code == 200
