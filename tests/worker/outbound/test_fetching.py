"""URLs in jobs and in added documents, through the whole service."""

from concurrent.futures import ThreadPoolExecutor

from classmark.server.store import projects, tables
from classmark.server.store.documents import pending
from classmark_worker.outbound.concurrency import MAX_IN_FLIGHT, RequestSlots
from classmark_worker.outbound.http import downloads
from tests.servers import Service, sample, until
from tests.worker.sites import HTML, REPORT, TEXT, Site, redirect


def urls(site, path, count):
    return [{"url": f"{site.url}{path}?{n}"} for n in range(count)]


def submit(service, project, documents, **options):
    return service.http.post(f"/v1/projects/{project}/jobs", json={"documents": documents, **options}).json()[
        "id"
    ]


def results(service, job):
    assert service.http.get(f"/v1/jobs/{job}", params={"wait": 60}).json()["status"] == "done"
    return service.http.get(f"/v1/jobs/{job}/results").json()["results"]


def test_no_project_and_no_host_takes_all_the_slots():
    room = RequestSlots([])
    assert sum(room.try_take("p", "slow") for _ in range(1000)) == 2 * downloads.HOST_REQUESTS
    assert room.full_hosts("p") == ["slow"]
    others = sum(room.try_take("p", f"host{n}") for n in range(1000))
    assert others == MAX_IN_FLIGHT // 2 - 2 * downloads.HOST_REQUESTS
    assert room.try_take("q", "slow")


def test_a_job_gives_each_url_its_result(service, news):
    notes = f"Home\n\n{REPORT}\n\nIf a < b & so on"
    with Site({"/moved": redirect("/page"), "/notes": (200, TEXT, notes.encode())}) as site:
        documents = [{"url": site.url + path} for path in ("/page", "/moved", "/notes", "/missing")]
        page, moved, text, missing = results(service, submit(service, news, documents, include=["text"]))
    assert (page["text"], page["title"], "final_url" in page) == (REPORT, "Report", False)
    assert (moved["scores"], moved["final_url"]) == (page["scores"], f"{site.url}/page")
    assert text["text"].split() == notes.split()
    assert missing["error"]["code"] == "http_status"


def test_a_long_queue_for_one_host_delays_no_other_and_can_be_cancelled(service, news):
    with Site() as slow, Site() as quick:
        stuck = submit(service, news, urls(slow, "/held", 600))
        until(lambda: slow.to("/held"))
        assert all(
            result["scores"] for result in results(service, submit(service, news, urls(quick, "/page", 3)))
        )
        assert service.http.get(f"/v1/jobs/{stuck}").json()["done"] == 0
        service.http.delete(f"/v1/jobs/{stuck}")
        slow.released.set()
        codes = [result["error"]["code"] for result in results(service, stuck) if "error" in result]
    assert codes == ["cancelled"] * 600
    assert len(slow.to("/held")) <= 2 * downloads.HOST_REQUESTS


def test_a_slow_url_does_not_stop_the_client_from_sending_later_ones(service, news):
    with Site() as slow, Site() as quick, ThreadPoolExecutor(1) as pool:
        refused = [{"url": f"ftp://host{n}/"} for n in range(300)]
        documents = [*urls(slow, "/held", 1), *refused, *urls(quick, "/page", 1)]
        assigning = pool.submit(service.client.assign, news, documents)
        until(lambda: quick.to("/page"))
        slow.released.set()
        found = assigning.result()
    assert [result.url for result in found] == [document["url"] for document in documents]
    assert (len(slow.to("/held")), found[0].error) == (1, None)


def test_labelled_urls_are_trained_on(service):
    rows = sample()[::5]
    with Site({f"/{row['id']}": (200, HTML, f"<p>{row['text']}</p>".encode()) for row in rows}) as site:
        added = [{"url": f"{site.url}/{row['id']}", "labels": row["labels"]} for row in rows]
        project = service.project([*added, {"id": "gone", "url": f"{site.url}/gone", "labels": ["x"]}])
    counts = service.client.project(project).documents
    assert (counts.labelled, counts.pending, counts.failed) == (len(rows), 0, 1)
    assert "404" in next(service.client.documents(project, id="gone")).error


def test_a_fetcher_whose_lease_on_an_added_url_passed_on_changes_nothing(database):
    with database.begin() as db:
        project, _ = projects.put(db, "news", {})
        row = {
            "project_id": project.id,
            "hash": "h",
            "state": "unfetched",
            "title": "",
            "url": "u",
            "text": "",
        }
        db.execute(tables.contents.insert(), row)
        [stale], [holder] = (pending.claim(db, "unfetched", 1, seconds) for seconds in (-1, 60))
        pending.fail(db, stale, "It timed out while the fetcher was frozen.")
        pending.store_fetched(db, holder, "<p>page")
        assert [content.html for content in pending.claim(db, "unread", 1, 60)] == ["<p>page"]


def test_a_bad_allow_list_stops_the_start(tmp_path):
    service = Service(tmp_path, CLASSMARK_FETCH_ALLOW="http://wiki")
    done = service.cli("up", "--port", service.port, check=False, timeout=60)
    assert (done.returncode, "CLASSMARK_FETCH_ALLOW" in done.stderr) == (1, True)
