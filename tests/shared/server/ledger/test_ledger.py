"""The ledger's promises, against a real Redis with no workers on it."""

import concurrent.futures
import os
import time

import msgspec
import pytest

from classmark.errors import Conflict, Full, Gone, NotFound, TooLarge
from classmark.server.ledger import activity, hosts, jobs, queues, rate_limits, retention, story_log, stream
from classmark.server.ledger.connection import OUTAGES, key
from classmark.server.ledger.job_spec import FetchedPage, Requeue
from tests.shared.server.ledger.project import LedgerProject


def age(ledger, project, chunks, queue="assign"):
    """Make a lease look a minute old."""
    entries = [chunk.entry for chunk in chunks]
    ledger.redis.xclaim(
        f"classmark:{queue}:{project.id}", "workers", "all", 0, entries, idle=60_000, justid=True
    )


def test_results_come_back_as_a_finished_prefix_in_input_order(project):
    job = project.submit(600)
    first, second, third = project.claim(), project.claim(), project.claim()
    project.echo(second)
    assert project.numbers(job) == ([], 0)
    project.echo(first)
    assert project.numbers(job, 250, 10) == (list(range(250, 260)), 260)
    assert jobs.find(project.ledger, job.id).status == "running"
    project.echo(third)
    assert project.numbers(job) == (list(range(600)), None)
    assert jobs.wait(project.ledger, job, 5).status == "done"


def test_a_wait_gives_no_results_until_it_can_give_all(ledger, project):
    job = project.submit(300)
    project.echo(project.claim())
    early = jobs.wait(ledger, job, 0.05, with_results=True)
    assert (early.status, early.done, early.results) == ("running", 256, None)
    assert ledger.redis.hget(f"classmark:job:{job.id}", "read") is None
    project.echo(project.claim())
    for seen in (early, jobs.find(ledger, job.id)):
        assert len(jobs.wait(ledger, seen, 5, with_results=True).results) == 300


def test_bulky_chunks_are_counted_and_kept_only_while_they_wait(ledger, project):
    def bulky():
        hashes = ledger.redis.scan_iter(_type="hash")
        return sum(field.startswith(b"documents:") for name in hashes for field in ledger.redis.hkeys(name))

    job = project.submit(513, "key", size=1000)
    assert project.submit(513, "key", size=1000).id == job.id
    with pytest.raises(Full):
        project.submit(513, size=1000)
    assert bulky() == 2
    assert project.held > 513_000
    while chunks := project.claim():
        project.echo(chunks)
    assert project.numbers(job) == (list(range(513)), None)
    assert bulky() == 0


def test_a_bulky_job_that_redis_cannot_hold_is_an_outage_that_shows_no_text(ledger, project):
    before = ledger.redis.config_get("maxmemory")["maxmemory"]
    ledger.redis.config_set("maxmemory", 1)
    try:
        with pytest.raises(OUTAGES) as refusal:
            project.submit(1, size=jobs.BULKY_BYTES)
    finally:
        ledger.redis.config_set("maxmemory", before)
    assert "xxx" not in str(refusal.value)
    assert ledger.redis.dbsize() == 0
    assert project.numbers(project.finish(1, size=jobs.BULKY_BYTES)) == ([0], None)


def test_unpublished_results_reach_no_consumer_and_go_once_read(ledger, project):
    ledger.redis.xgroup_create(f"classmark:results:{project.name}", "stalled", mkstream=True)
    published = project.finish(2)
    project.spec = msgspec.structs.replace(project.spec, publish=False)
    read, unread = project.finish(300), project.finish(3)
    assert project.numbers(read) == (list(range(300)), None)
    retention.expire(ledger, project.id, project.name, project.settings, target=project.held - 10_000)
    with pytest.raises(Gone):
        project.numbers(read)
    assert project.numbers(unread, limit=2) == ([0, 1], 2)
    ledger.redis.zadd(f"classmark:unpublished:{project.id}", {unread.id: 0})  # its hour is over
    retention.expire(ledger, project.id, project.name, project.settings)
    assert ledger.redis.keys("classmark:job:*:results") == []
    assert (project.published, project.numbers(published)) == (2, ([0, 1], None))
    project.finish(1)
    retention.purge(ledger, project.id, project.name)
    assert ledger.redis.keys("classmark:job:*:results") == ledger.redis.keys("classmark:unpublished:*") == []


def test_settling_twice_publishes_once(project):
    project.submit(3)
    chunks = project.claim()
    assert project.echo(chunks) is not None
    assert project.echo(chunks) is None
    assert project.published == 3


@pytest.mark.parametrize("size", [0, jobs.BULKY_BYTES])
def test_a_lapsed_lease_is_retried_singly_and_its_holder_is_fenced_out(ledger, project, size):
    job = project.submit(3, size=size)
    stale = project.claim()
    age(ledger, project, stale)
    retried = project.claim()
    assert [(len(chunk.documents), chunk.deaths) for chunk in retried] == [(1, 1)]
    assert project.echo(stale) is None
    for chunks in (retried, project.claim(), project.claim()):
        project.echo(chunks)
    assert project.numbers(job) == ([0, 1, 2], None)
    assert project.published == 3


def test_renewing_keeps_a_lease_and_handing_back_blames_nothing(ledger, project):
    project.submit(3)
    chunks = project.claim()
    age(ledger, project, chunks)
    queues.renew(ledger, "assign", chunks)
    assert project.claim() == []
    queues.hand_back(ledger, "assign", chunks)
    assert [(chunk.documents, chunk.deaths) for chunk in project.claim()] == [(chunks[0].documents, 0)]


def test_a_document_sent_to_be_fetched_keeps_its_place(ledger, project):
    job = project.submit(3)
    [chunk] = project.claim()
    queues.settle(ledger, "assign", [chunk], [chunk.documents[0], Requeue("fetch"), chunk.documents[2]])
    assert project.numbers(job) == ([0], 1)
    queues.settle(ledger, "fetch", project.claim("fetch"), [Requeue("assign", FetchedPage("<p>page"))])
    [back] = project.claim()
    project.echo([back])
    assert (back.page.html, ledger.woken) == ("<p>page", ["assign", "fetch"])
    assert project.numbers(job) == ([0, 1, 2], None)


def test_hosts_take_turns_and_each_url_is_claimed_once(ledger, project):
    chunks = project.queue_urls("a", "a", "a", "a.b", "", "busy")
    hosts.queue_by_host(ledger, chunks[:1], ["a"])  # a replay
    rounds = [project.claim_urls(most, ["busy"]) for most in (2, 1, 5, 5, 5)]
    assert [[chunk.first for chunk in drawn] for drawn in rounds] == [[4, 0], [3], [1], [2], []]
    assert project.claim_urls() == chunks[-1:]


def test_a_claimed_url_whose_lease_lapses_comes_back(ledger, project):
    project.queue_urls("a")
    stale = project.claim_urls()
    age(ledger, project, stale, "fetch")
    assert [chunk.deaths for chunk in project.claim("fetch")] == [1]
    assert queues.settle(ledger, "fetch", stale, [Requeue("assign", FetchedPage("<p>page"))]) is None


def test_a_rate_limit_slot_passes_on_when_it_is_released_or_lapses(ledger):
    limit = rate_limits.RateLimit("host", max_holders=2)
    assert [rate_limits.request(ledger, limit, holder) == 0 for holder in "abac"] == [True, True, True, False]
    rate_limits.release(ledger, limit, "a")
    rate_limits.renew(ledger, limit, "a")
    assert rate_limits.request(ledger, limit, "c") == 0
    ledger.redis.zadd("classmark:permits:host", {"b": 0})
    assert rate_limits.request(ledger, limit, "d") == 0


def test_a_shorter_pause_does_not_end_a_longer_one(ledger):
    limit = rate_limits.RateLimit("host")
    for seconds in (1, 600, 2):
        rate_limits.pause(ledger, limit, seconds)
    assert rate_limits.request(ledger, limit, "a") > 500


def test_small_jobs_are_claimed_together_and_projects_take_turns(ledger, project):
    other = LedgerProject(ledger)
    project.submit(1000)
    for _ in range(5):
        other.submit(1)
    served = [project.claim() for _ in range(3)]
    assert [(chunks[0].spec.project, len(chunks)) for chunks in served] == [
        (project.name, 1),
        (other.name, 5),
        (project.name, 1),
    ]


@pytest.mark.parametrize(
    ("by_settings", "found", "size"), [(True, True, 2048), (True, False, 256), (False, True, 256)]
)
def test_quick_work_is_claimed_in_larger_claims(ledger, by_settings, found, size):
    project = LedgerProject(ledger, quick=by_settings)
    project.submit(2500)
    chunks, _ = queues.claim(ledger, "assign", found_quick=[project.spec.project_id] if found else [])
    assert sum(len(chunk.documents) for chunk in chunks) == size


def test_slow_work_gives_way_after_a_small_claim(ledger, project):
    slow = LedgerProject(ledger, slow=True)
    slow.submit(1000)
    project.submit(1)
    served = [
        (chunks[0].spec.project, len(chunks[0].documents), len(chunks)) for chunks in iter(slow.claim, [])
    ]
    assert served[:3] == [(slow.name, 32, 1), (project.name, 1, 1), (slow.name, 32, 1)]


def test_slow_work_that_is_cancelled_is_cleared_in_full_claims(ledger):
    slow = LedgerProject(ledger, slow=True)
    jobs.cancel(ledger, slow.submit(1000).id)
    assert sum(len(chunk.documents) for chunk in slow.claim()) == 256


def test_a_job_is_known_again_although_its_project_has_become_slow(project):
    job = project.submit(300, "key")
    project.spec = msgspec.structs.replace(project.spec, slow=True)
    assert project.submit(300, "key").id == job.id


def test_each_thread_and_process_talks_over_a_connection_of_its_own(ledger):
    def connection_id():
        return ledger.send(("CLIENT", "ID"))[0]

    mine, (reading, writing) = connection_id(), os.pipe()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        threads = pool.submit(connection_id).result()
    if not (child := os.fork()):
        try:
            os.write(writing, b"%d" % connection_id())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        assert len({mine, threads, int(pipe.read())}) == 3
    os.waitpid(child, 0)
    assert connection_id() == mine
    ledger.redis.client_kill_filter(_id=mine)
    assert connection_id() > mine


def test_stories_have_one_holder_and_commit_their_state_with_their_results(ledger):
    project = LedgerProject(ledger, kind="stories", story_window=60)
    project.submit(600)
    chunks = project.claim()
    assert project.claim() == []
    position = queues.settle(ledger, "assign", chunks, chunks[0].documents, story_record=b"one")
    assert queues.settle(ledger, "assign", chunks, chunks[0].documents, story_record=b"again") is None
    assert list(story_log.read(ledger, project.id)) == [(position, position, b"one")]
    assert project.claim()


def test_an_idempotency_key_names_one_job_of_one_project(ledger, project):
    job = project.submit(2, "key")
    assert project.submit(2, "key").id == job.id != LedgerProject(ledger).submit(2, "key").id
    with pytest.raises(Conflict):
        project.submit(3, "key")


def test_an_empty_job_is_done_at_once(project):
    job = project.submit(0)
    assert (jobs.find(project.ledger, job.id).status, project.numbers(job)) == ("done", ([], None))


@pytest.mark.parametrize(("size", "first_page"), [(10, 150), (1000, 20)])
def test_a_page_of_the_stream_is_bounded_in_bytes_and_skips_nothing(
    ledger, project, monkeypatch, size, first_page
):
    monkeypatch.setattr(stream, "PAGE_BYTES", 20_000)
    ids = [
        ledger.redis.xadd(key("results", project.name), {"result": b"1" * size}).decode() for _ in range(200)
    ]
    stream.ensure_group(ledger, project.id, project.name, "slow")

    def read(entries):
        return [entry for entry, _ in entries]

    assert read(stream.latest(ledger, project.name, 150)) == ids[-first_page:]
    assert (
        read(stream.read_after(ledger, project.id, project.name, ids[0], 150, 0)) == ids[1 : first_page + 1]
    )
    assert read(stream.read_group(ledger, project.name, "slow", 150)) == ids[:first_page]
    assert read(stream.read_group(ledger, project.name, "slow", 10)) == ids[first_page : first_page + 10]
    assert read(stream.read_group(ledger, project.name, "slow", 150, redelivery=0)) == ids[:first_page]


def test_results_outlast_their_time_until_every_group_has_acknowledged(ledger, project):
    stream.ensure_group(ledger, project.id, project.name, "slow")
    job = project.finish(5, key="key")
    time.sleep(0.01)
    project.expire_everything()
    entries = [entry for entry, _ in stream.read_group(ledger, project.name, "slow", 10)]
    stream.acknowledge(ledger, project.name, "slow", entries[:-1])
    project.expire_everything()
    assert project.published == 5
    stream.acknowledge(ledger, project.name, "slow", entries[-1:])
    project.expire_everything()
    assert (project.published, project.held) == (0, 0)
    assert project.submit(5, "key").id != job.id


def test_a_full_project_names_the_stalled_group(ledger, project):
    stream.ensure_group(ledger, project.id, project.name, "sleeper")
    job = project.finish(60, size=10_000)
    project.numbers(job)  # with a group, reading over HTTP is not enough
    with pytest.raises(Full, match="sleeper"):
        project.submit(60, size=10_000)
    stream.delete_group(ledger, project.name, "sleeper")
    project.submit(60, size=10_000)


def test_with_no_group_only_what_was_read_makes_room(ledger, project):
    unread, read = project.finish(40, size=10_000), project.finish(40, size=10_000, key="key")
    project.numbers(read, offset=1)  # not from the start
    with pytest.raises(Full, match="nothing is reading"):
        project.submit(40, size=10_000)
    project.numbers(read)
    project.submit(40, size=10_000)
    assert len(project.numbers(unread)[0]) == 40
    assert project.submit(40, size=10_000, key="key").id == read.id
    with pytest.raises(Gone):
        project.numbers(read)


def test_reading_by_cursor_makes_room_but_peeking_does_not(ledger, project):
    project.finish(60, size=10_000)
    [(newest, _)] = stream.latest(ledger, project.name, 1)
    stream.read_after(ledger, project.id, project.name, newest, 100, 0)
    with pytest.raises(Full):
        project.submit(60, size=10_000)
    assert len(stream.read_after(ledger, project.id, project.name, "0-0", 100, 0)) == 60
    project.submit(60, size=10_000)


def test_a_job_that_could_never_fit_is_not_told_to_retry(project):
    with pytest.raises(TooLarge):
        project.submit(2, size=1 << 20)


def test_a_model_is_in_use_until_its_last_job_ends(ledger, project):
    project.submit(1)
    assert activity.model_in_use(ledger, project.id, 1)
    project.echo(project.claim())
    assert not activity.model_in_use(ledger, project.id, 1)


def test_purging_leaves_nothing_and_turns_late_work_away(ledger, project):
    project.finish(3, key="key")
    project.queue_urls("a")
    project.submit(3)
    held = project.claim()
    retention.purge(ledger, project.id, project.name)
    assert project.echo(held) is None
    with pytest.raises(NotFound):
        project.submit(1)
    lasting = {name for name in ledger.redis.scan_iter() if ledger.redis.ttl(name) < 0}
    assert lasting == {b"classmark:assign:bell", b"classmark:fetch:bell"}


def test_the_memory_counted_is_near_what_redis_uses(ledger, project):
    ledger.project_memory = 1 << 30
    for _ in range(40):
        project.finish(500, size=200)
    used = sum(ledger.redis.memory_usage(name, samples=0) or 0 for name in ledger.redis.scan_iter())
    assert used == pytest.approx(project.held, rel=0.3)
