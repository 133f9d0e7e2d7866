import json

from standardwebhooks import Webhook

from classmark.server import webhooks
from classmark.server.store import projects
from classmark.server.store.outbound import webhook_events, webhook_retries
from classmark_worker.outbound import webhooks as delivering
from tests.servers import sample, until
from tests.worker.sites import Site, in_turn, redirect

TAKEN = 204, {}, b""


def post(service, project, count, **fields):
    documents = [{"id": str(n), "text": f"The team won match {n}", **fields} for n in range(count)]
    service.client.assign(project, documents)


def delivered(visits):
    return [result["id"] for visit in visits for result in json.loads(visit.body).get("results", [])]


def unacknowledged(service, project):
    return service.redis.xpending(f"classmark:results:{project}", webhooks.GROUP)["pending"]


def test_a_call_is_signed_and_repeated_until_it_is_taken(service):
    with Site({"/hook": in_turn(redirect("/elsewhere"), TAKEN), "/elsewhere": TAKEN}) as site:
        project = service.project(kind="stories", webhook=f"{site.url}/hook")
        post(service, project, 2)
        until(lambda: site.visits)
        post(service, project, 1)
        until(lambda: len(site.visits) == 3 and not unacknowledged(service, project))
    refused, repeated, later = site.to("/hook")
    assert (refused.body, refused.headers["webhook-id"]) == (repeated.body, repeated.headers["webhook-id"])
    assert later.headers["webhook-id"] != repeated.headers["webhook-id"]
    assert repeated.time - refused.time >= 1
    assert delivered([repeated, later]) == ["0", "1", "0"]
    receiver = Webhook(service.http.get(f"/v1/projects/{project}/webhook").json()["secret"])
    assert receiver.verify(repeated.body, dict(repeated.headers))["project"] == project


def test_calls_are_bounded_and_wait_for_no_other_endpoint(service):
    with Site({"/hook": TAKEN}) as site:
        # Its results are ready first, so that only their delivery has to fit within the held call.
        other = service.project(kind="stories", webhook=f"{site.url}/not-yet")
        post(service, other, 300, metadata="x" * 4000)
        stuck = service.project(kind="stories", webhook=f"{site.url}/held")
        post(service, stuck, 1)
        until(lambda: site.to("/held"))
        service.client.put_project(other, webhook=f"{site.url}/hook")
        until(lambda: len(delivered(site.to("/hook"))) >= 300)
        assert (len(site.to("/held")), unacknowledged(service, stuck)) == (1, 1)
    assert sorted(map(int, delivered(site.to("/hook")))) == list(range(300))
    assert max(len(visit.body) for visit in site.visits) < 1.01 * delivering.CALL_BYTES


def test_an_endpoint_that_refuses_events_still_gets_results(service):
    def only_results(visit):
        return TAKEN if json.loads(visit.body)["type"] == "results" else (400, {}, b"")

    with Site({"/hook": only_results, "/mended": TAKEN}) as site:
        project = service.project(sample(), webhook=f"{site.url}/hook?token=hush")
        post(service, project, 1)
        until(lambda: delivered(site.visits) == ["0"])
        service.client.put_project(project, webhook=f"{site.url}/mended")
        [call] = until(lambda: site.to("/mended"))
    assert json.loads(call.body)["training"]["status"] == "promoted"
    assert "hush" not in service.log.read_text()


def test_a_deleted_group_starts_again_with_new_results(service):
    with Site({"/hook": TAKEN}) as site:
        project = service.project(kind="stories", webhook=f"{site.url}/hook")
        service.redis.xgroup_destroy(f"classmark:results:{project}", webhooks.GROUP)
        until(lambda: service.redis.xinfo_groups(f"classmark:results:{project}"))
        post(service, project, 1)
        assert until(lambda: delivered(site.visits)) == ["0"]


def test_failures_show_until_a_call_succeeds_or_the_url_changes(database):
    with database.begin() as db:
        project, _ = projects.put(db, "news", {"webhook": "https://hook.test/old"})
        for _ in range(webhook_retries.FAILURES_BEFORE_WARNING):
            assert not webhook_retries.warnings(db, project)
            webhook_retries.record_failure(db, project, "results", "The server answered 500.", 0)
        [warning] = webhook_retries.warnings(db, project)
        assert "answered 500" in warning
        assert webhook_retries.ready_subjects(db, [project]) == [["events"]]

        moved, _ = projects.put(db, "news", {"webhook": "https://hook.test/new"})
        assert (webhook_retries.warnings(db, moved), webhook_retries.ready_subjects(db, [moved])) == (
            [],
            [["events", "results"]],
        )
        webhook_retries.record_success(db, project, "results")
        assert not webhook_retries.warnings(db, project)


def test_only_the_newest_events_wait(database, monkeypatch):
    monkeypatch.setattr(webhook_events, "MOST_WAITING", 2)
    with database.begin() as db:
        project, _ = projects.put(db, "news", {"webhook": "https://hook.test/"})
        for number in range(4):
            webhook_events.enqueue(db, project, {"number": number})
        waiting = []
        while event := webhook_events.oldest(db, project.id):
            waiting.append(json.loads(event.body)["number"])
            webhook_events.remove(db, project.id, event)
    assert waiting == [2, 3]
