"""Who is recorded as having given a label."""


def test_a_label_has_the_name_of_its_key_and_no_key_passes_for_the_llm(service):
    name, expected = service.project(), {}
    for key_name in ("reviewers", "llm"):
        key = service.call("POST", "/v1/keys", {"scope": "teach", "project": name, "name": key_name})
        body = {"documents": [{"id": key_name, "text": f"From {key_name}", "labels": ["food"]}]}
        headers = {"Authorization": f"Bearer {key['secret']}"}
        service.call("POST", f"/v1/projects/{name}/documents", body, headers=headers)
        expected[key_name] = key["id"] if key_name == "llm" else key_name
    service.client.add(name, [{"id": "bare", "text": "No label"}])
    assert service.call("DELETE", f"/v1/projects/{name}/documents?labelled_by=llm") == {"deleted": 0}
    assert {one.id: one.labelled_by for one in service.client.documents(name)} == expected | {"bare": None}
    assert [one.id for one in service.client.documents(name, labelled_by="reviewers")] == ["reviewers"]
