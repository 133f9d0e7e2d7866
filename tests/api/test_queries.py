"""No route ignores a query parameter."""

import re

from classmark_api import routes  # noqa: F401 (it fills the table)
from classmark_api.routing import ROUTES


def test_every_route_refuses_a_parameter_that_it_does_not_know(service):
    project = service.project()
    ignoring = set()
    for entry in ROUTES:
        path = re.sub(r"<[\w:]+>", "1", entry.rule.replace("<name>", project))
        answer = service.http.request(entry.method, f"{path}?sinse=1", json={})
        if answer.status_code != 422 or "sinse" not in answer.json()["detail"]:
            ignoring.add(entry.rule)
    assert ignoring == {"/", "/console/<path:file>"}


def test_metadata_is_filtered_by_key(service):
    project = service.project()
    service.client.add(project, [{"id": by, "text": by, "metadata": {"a.b": by}} for by in "xyz"])
    path = f"/v1/projects/{project}/documents"
    found = service.http.get(f"{path}?metadata.a.b=x&metadata.a.b=z").json()["documents"]
    assert [document["id"] for document in found] == ["z", "x"]
    assert "metadata.KEY" in service.http.get(f"{path}?metadata=x").json()["detail"]
