"""Clusters and stories as the service runs them."""

import concurrent.futures
import json

from tests.worker.training.test_retraining import made_up


def unlabelled(start, count):
    return [{"id": document["id"], "text": document["text"]} for document in made_up(start, count)]


def test_a_name_stays_through_a_retraining_and_named_clusters_become_categories(service):
    client, project = service.client, service.project(unlabelled(0, 200), kind="clusters", clusters=4)
    ids = [result.cluster["id"] for result in client.assign(project, unlabelled(900, 4), collect=False)]
    assert len(set(ids)) == 4
    names = ["First", "Rest", "rest"]
    service.cli(
        "clusters", project, *(f"--name={cluster}={name}" for cluster, name in zip(ids, names, strict=False))
    )

    client.assign(project, unlabelled(200, 200))
    training = client.train(project)
    assert (training.status, training.documents["unlabelled"]) == ("promoted", 400)
    after = [result.cluster for result in client.assign(project, unlabelled(900, 4), collect=False)]
    assert [cluster["id"] for cluster in after] == ids
    assert [cluster["name"] for cluster in after[:3]] == names

    assert "Since the version before: the same clusters." in service.cli("clusters", project).stdout

    service.cli("clusters", project, "--to", f"{project}-sorted")
    answers = [result.labels[0].lower() for result in client.assign(f"{project}-sorted", unlabelled(900, 3))]
    assert answers == ["first", "rest", "rest"]


def test_one_event_arriving_on_several_workers_makes_one_story(service):
    client, project = service.client, service.project(kind="stories")
    client.assign(project, [" ".join(f"other{n}x{word}" for word in range(30)) for n in range(50)])
    event = " ".join(f"event{word}" for word in range(30))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        reports = [{"id": str(n), "text": f"{event} source{n}"} for n in range(40)]
        results = [result for [result] in pool.map(lambda report: client.assign(project, [report]), reports)]
    assert len({result.cluster["id"] for result in results}) == 1
    assert sum(result.duplicate_of is None for result in results) == 1
    assert {result.model for result in results} == {None}
    top = client.clusters(project).clusters[0]
    assert (top.id, top.size) == (results[0].cluster["id"], 40)


def test_a_trial_changes_no_story(service):
    client, project = service.client, service.project(kind="stories")
    flood, comet = (" ".join(f"{event}{word}" for word in range(30)) for event in ("flood", "comet"))
    [known] = client.assign(project, [flood])
    tried = client.assign(project, [f"{flood} more", comet], collect=False, publish=False)
    assert [(one.status, one.cluster["id"]) for one in tried] == [("ok", known.cluster["id"]), ("unsure", 0)]
    [real] = client.assign(project, [{"id": "real", "text": comet}])
    assert (real.cluster["id"], real.duplicate_of) == (known.cluster["id"] + 1, None)


def test_similar_finds_added_and_collected_documents_but_not_erased_ones(service):
    client, project = service.client, service.project(made_up(0, 100))
    text = made_up(7, 1)[0]["text"]

    def nearest(query):
        return [
            json.loads(line)["id"]
            for line in service.cli("similar", project, query, "--json").stdout.splitlines()
        ]

    assert nearest(text)[0] == "7"
    client.assign(project, [{"id": "copy", "text": f"{text} more"}])
    assert nearest("7")[0] == "copy"
    client.delete_documents(project, id="copy")
    assert "copy" not in nearest("7")
