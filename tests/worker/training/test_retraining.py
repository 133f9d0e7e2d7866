"""Trainings as the service runs them: the schedule, the gate, the way back, and review."""

import random

from classmark.messages.documents import Batches
from tests.servers import sample, until

TOPICS = ["alpha", "beta", "gamma", "delta"]


def made_up(start, count, relabel=lambda label: label):
    """Documents of four topics, each with words of its own among shared ones."""
    documents = []
    for number in range(start, start + count):
        draw, topic = random.Random(number), TOPICS[number % 4]
        words = [f"{topic if draw.random() < 0.3 else 'any'}{draw.randrange(60)}" for _ in range(30)]
        documents.append({"id": str(number), "text": " ".join(words), "labels": [relabel(topic)]})
    return documents


def next_topic(label):
    return TOPICS[(TOPICS.index(label) + 1) % 4]


def scheduled(client, project):
    """The first scheduled training to end."""
    client.put_project(project, retrain_every=1)
    return until(
        lambda: [t for t in client.trainings(project) if t.trigger == "schedule" and t.seconds is not None]
    )[-1]


def test_the_schedule_trains_on_new_labels_once_and_jobs_follow(service):
    client, project = service.client, service.project(made_up(0, 100))
    before = client.assign(project, made_up(900, 5))
    client.add(project, made_up(100, 100))
    training = scheduled(client, project)
    assert (training.status, training.model, training.documents["labelled"]) == ("promoted", 2, 200)
    assert {result.model for result in client.assign(project, made_up(900, 5))} == {2}
    assert [result.scores for result in client.assign(project, made_up(900, 5), model=1)] == [
        r.scores for r in before
    ]
    assert client.train(project).status == "skipped"
    assert [t.trigger for t in client.trainings(project)] == ["request", "schedule", "request"]


def test_a_failed_training_leaves_the_serving_version_alone(service):
    client, project = service.client, service.project(made_up(0, 20))
    client.add(project, made_up(0, 20, lambda _: "only"))
    training = client.train(project)
    assert (training.status, "categories" in training.reason) == ("failed", True)
    assert training.documents["labelled"] == 20
    assert client.assign(project, made_up(0, 1))[0].labels == ["alpha"]


def test_a_bad_import_is_rejected_named_and_left_out_of_later_trainings(service):
    client, project = service.client, service.project(made_up(0, 300))
    [bad] = client.add(project, made_up(300, 300, next_topic))
    rejected = client.train(project)
    assert (rejected.status, rejected.suspects.batches, client.project(project).model) == (
        "rejected",
        [bad.batch],
        1,
    )

    client.add(project, made_up(600, 100))
    training = scheduled(client, project)
    assert (training.status, training.documents["labelled"]) == ("promoted", 400)
    assert bad.batch in training.reason

    client.put_project(project, retrain_every=None)
    service.cli("promote", project, rejected.model)
    assert client.project(project).model == rejected.model
    assert not any(
        batch.suspect for batch in client.call(Batches, "GET", f"/v1/projects/{project}/batches").batches
    )


def test_renaming_and_merging_pass_the_gate(service):
    client, project = service.client, service.project(made_up(0, 300))
    service.cli("rename", project, "alpha", "first")
    service.cli("rename", project, "beta", "gamma")
    assert client.train(project).status == "promoted"
    assert [result.labels for result in client.assign(project, made_up(900, 3))] == [
        ["first"],
        ["gamma"],
        ["gamma"],
    ]


def test_review_offers_the_unsure_and_the_mislabelled_and_saves_what_is_typed(service):
    documents = made_up(0, 200)
    documents[0]["labels"] = ["beta"]
    client, project = service.client, service.project(documents)
    torn = {"id": "torn", "text": "alpha1 alpha2 alpha3 gamma1 gamma2 gamma3 any1 any2 any3"}
    client.assign(project, [torn, *made_up(900, 40)])
    queue = client.review(project)
    assert (queue.to_label[0].document.id, queue.to_check[0].document.id) == ("torn", "0")

    service.cli("review", project, input="gamma\n-\nDelta\n.\n")
    service.cli("review", project, "--check", input="1\n.\n")
    labels = {document.id: document.labels for document in client.documents(project, id=["torn", "0"])}
    assert labels == {"torn": ["delta"], "0": ["alpha"]}
    assert "torn" not in [item.document.id for item in client.review(project).to_label]


def test_a_confirmed_label_is_not_offered_again(service):
    documents = made_up(0, 200)
    documents[0]["labels"] = ["beta"]
    client, project = service.client, service.project(documents)
    assert client.review(project).to_check[0].document.id == "0"
    client.add(project, [{"id": "0", "labels": ["beta"]}])
    assert "0" not in [item.document.id for item in client.review(project).to_check]


def test_an_export_can_be_trained_on(service, news, tmp_path):
    (tmp_path / "export.jsonl").write_text(service.cli("export", news, "--labelled").stdout)
    copy = service.project(tmp_path / "export.jsonl")
    assert {d.id: (d.text, d.labels) for d in service.client.documents(copy)} == {
        d["id"]: (d["text"], d["labels"]) for d in sample()
    }


def test_added_pages_are_read_before_a_training_and_one_with_no_content_is_told_apart(service):
    pages = [{"id": d["id"], "html": f"<p>{d['text']}</p>", "labels": d["labels"]} for d in made_up(0, 40)]
    project = service.project([*pages, {"id": "bare", "html": "<div></div>", "labels": ["alpha"]}])
    counts = service.client.project(project).documents
    assert (counts.labelled, counts.pending, counts.failed) == (40, 0, 1)
    assert next(service.client.documents(project, id="bare")).error
    assert next(service.client.documents(project, id="0")).html == pages[0]["html"]
