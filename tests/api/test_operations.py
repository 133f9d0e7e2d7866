"""What an operator and a generated client see."""

import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Service, sample

JOB = [{"text": "The team won the match."}, {"text": "zzqx vvkj"}, None]


def test_metrics_and_activity_count_each_result(service):
    project = service.project(sample())
    service.redis.xgroup_create(f"classmark:results:{project}", 'a "group"\n', "0", mkstream=True)
    service.client.assign(project, JOB)
    figures = {
        (found.name, *(value for name, value in found.labels.items() if name != "project")): found.value
        for family in text_string_to_metric_families(service.http.get("/metrics").text)
        for found in family.samples
        if found.labels.get("project") == project
    }
    assert [figures["classmark_results_total", status] for status in ("ok", "unsure", "error")] == [1, 1, 1]
    assert figures["classmark_consumer_lag", 'a "group"\n'] == 3
    assert figures["classmark_job_seconds_count",] == figures["classmark_trainings_total", "promoted"] == 1
    assert figures["classmark_backlog_documents",] == 0

    [day] = service.http.get(f"/v1/projects/{project}/activity?step=day&count=1").json()["periods"]
    assert (day["ok"], day["unsure"], day["errors"], sum(day["mix"].values())) == (1, 1, 1, 2)


def test_schemathesis_finds_no_fault_and_no_undocumented_answer(tmp_path):
    with Service(tmp_path) as own:  # it deletes and reconfigures whatever it finds
        project = own.project(sample())
        own.client.assign(project, JOB)
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\n"path.name" = "{project}"\n"query.wait" = 0\n"body.wait" = 0\n'
        )
        checks = (
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        )
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{own.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {own.key}", "--checks", checks, "--phases", "fuzzing"]
        command += ["--max-examples", "15", "--seed", "1", "--generation-database", "none"]
        command += ["--suppress-health-check", "too_slow", "--request-timeout", "90"]
        # These two would end the project, or make it call the URLs that the fuzzer invents.
        command += ["--exclude-operation-id", "delete_project", "--exclude-operation-id", "put_project"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]
