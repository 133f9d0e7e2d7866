"""The ledger's promises, against a real Redis with no workers on it."""

import concurrent.futures
import json
import os
import secrets
import time

import msgspec
import pytest

from classmark.errors import Conflict, Full, Gone, NotFound, TooLarge
from classmark.messages.jobs import JobOptions
from classmark.messages.projects import Settings
from classmark.server.ledger import activity, hosts, jobs, queues, rate_limits, retention, stream
from classmark.server.ledger.connection import OUTAGES, Link, key
from classmark.server.ledger.job_spec import Fetched, Onward, Order


class Desk:
    """One project, seen from the API's side and a worker's."""

    def __init__(self, link, **order):
        self.link, self.settings = link, Settings()
        self.id, self.name = secrets.token_hex(4), f"p{secrets.token_hex(4)}"
        self.order = Order(self.id, self.name, 1, "checksum", **order)

    def submit(self, count, key=None, size=0):
        documents = [json.dumps({"n": n, "pad": "x" * size}).encode() for n in range(count)]
        return jobs.accept(self.link, self.order, self.settings, JobOptions(), documents, key)

    def claim(self, lane="assign"):
        return queues.claim(self.link, lane).chunks

    def echo(self, chunks):
        """Publish each document as its own result."""
        return queues.settle(
            self.link, "assign", chunks, [raw for chunk in chunks for raw in chunk.documents]
        )

    def finish(self, count, **options):
        job = self.submit(count, **options)
        while chunks := self.claim():
            self.echo(chunks)
        return job

    def file(self, *names):
        """A job with a URL on each of these hosts, waiting to be drawn."""
        self.submit(len(names))
        queues.settle(self.link, "assign", self.claim(), [Onward("fetch")] * len(names))
        chunks = self.claim("fetch")
        hosts.file(self.link, chunks, names)
        return chunks

    def draw(self, most=10, passing_over=()):
        return hosts.draw(self.link, self.id, most, passing_over)

    def numbers(self, job, offset=0, limit=1000):
        page = jobs.results(self.link, job.id, offset, limit)
        return [json.loads(bytes(raw))["n"] for raw in page.results], page.next

    def expire_everything(self):
        retention.expire(self.link, self.id, self.name, Settings(keep_results=0.001))

    @property
    def published(self):
        return self.link.redis.xlen(f"classmark:results:{self.name}")

    @property
    def held(self):
        return activity.backlog(self.link, self.id).bytes


@pytest.fixture
def link(redis_url, monkeypatch):
    for leasing in (queues, rate_limits):  # so that a lease lapses only where a test ages it
        monkeypatch.setattr(leasing, "LEASE_SECONDS", 50)
    woken = []
    link = Link(redis_url, 1 << 20, woken.append)
    link.woken = woken
    link.redis.flushall()
    return link


@pytest.fixture
def desk(link):
    return Desk(link)


def age(link, desk, chunks, lane="assign"):
    """Make a lease look a minute old."""
    entries = [chunk.entry for chunk in chunks]
    link.redis.xclaim(f"classmark:{lane}:{desk.id}", "workers", "all", 0, entries, idle=60_000, justid=True)


def test_results_come_back_as_a_finished_prefix_in_input_order(desk):
    job = desk.submit(600)
    first, second, third = desk.claim(), desk.claim(), desk.claim()
    desk.echo(second)
    assert desk.numbers(job) == ([], 0)
    desk.echo(first)
    assert desk.numbers(job, 250, 10) == (list(range(250, 260)), 260)
    assert jobs.find(desk.link, job.id).status == "running"
    desk.echo(third)
    assert desk.numbers(job) == (list(range(600)), None)
    assert jobs.wait(desk.link, job, 5).status == "done"


def test_a_wait_gives_no_results_until_it_can_give_all(link, desk):
    job = desk.submit(300)
    desk.echo(desk.claim())
    early = jobs.wait(link, job, 0.05, with_results=True)
    assert (early.status, early.done, early.results) == ("running", 256, None)
    assert link.redis.hget(f"classmark:job:{job.id}", "read") is None
    desk.echo(desk.claim())
    for seen in (early, jobs.find(link, job.id)):
        assert len(jobs.wait(link, seen, 5, with_results=True).results) == 300


def test_bulky_chunks_are_counted_and_kept_only_while_they_wait(link, desk):
    def bulky():
        hashes = link.redis.scan_iter(_type="hash")
        return sum(field.startswith(b"documents:") for name in hashes for field in link.redis.hkeys(name))

    job = desk.submit(513, "key", size=1000)
    assert desk.submit(513, "key", size=1000).id == job.id
    with pytest.raises(Full):
        desk.submit(513, size=1000)
    assert bulky() == 2
    assert desk.held > 513_000
    while chunks := desk.claim():
        desk.echo(chunks)
    assert desk.numbers(job) == (list(range(513)), None)
    assert bulky() == 0


def test_a_bulky_job_that_redis_cannot_hold_is_an_outage_that_shows_no_text(link, desk):
    before = link.redis.config_get("maxmemory")["maxmemory"]
    link.redis.config_set("maxmemory", 1)
    try:
        with pytest.raises(OUTAGES) as refusal:
            desk.submit(1, size=jobs.BULKY_BYTES)
    finally:
        link.redis.config_set("maxmemory", before)
    assert "xxx" not in str(refusal.value)
    assert link.redis.dbsize() == 0
    assert desk.numbers(desk.finish(1, size=jobs.BULKY_BYTES)) == ([0], None)


def test_unpublished_results_reach_no_consumer_and_go_once_read(link, desk):
    link.redis.xgroup_create(f"classmark:results:{desk.name}", "stalled", mkstream=True)
    published = desk.finish(2)
    desk.order = msgspec.structs.replace(desk.order, publish=False)
    read, unread = desk.finish(300), desk.finish(3)
    assert desk.numbers(read) == (list(range(300)), None)
    retention.expire(link, desk.id, desk.name, desk.settings, target=desk.held - 10_000)
    with pytest.raises(Gone):
        desk.numbers(read)
    assert desk.numbers(unread, limit=2) == ([0, 1], 2)
    link.redis.zadd(f"classmark:unpublished:{desk.id}", {unread.id: 0})  # its hour is over
    retention.expire(link, desk.id, desk.name, desk.settings)
    assert link.redis.keys("classmark:job:*:results") == []
    assert (desk.published, desk.numbers(published)) == (2, ([0, 1], None))
    desk.finish(1)
    retention.purge(link, desk.id, desk.name)
    assert link.redis.keys("classmark:job:*:results") == link.redis.keys("classmark:unpublished:*") == []


def test_settling_twice_publishes_once(desk):
    desk.submit(3)
    chunks = desk.claim()
    assert desk.echo(chunks) is not None
    assert desk.echo(chunks) is None
    assert desk.published == 3


@pytest.mark.parametrize("size", [0, jobs.BULKY_BYTES])
def test_a_lapsed_lease_is_retried_singly_and_its_holder_is_fenced_out(link, desk, size):
    job = desk.submit(3, size=size)
    stale = desk.claim()
    age(link, desk, stale)
    retried = desk.claim()
    assert [(len(chunk.documents), chunk.deaths) for chunk in retried] == [(1, 1)]
    assert desk.echo(stale) is None
    for chunks in (retried, desk.claim(), desk.claim()):
        desk.echo(chunks)
    assert desk.numbers(job) == ([0, 1, 2], None)
    assert desk.published == 3


def test_renewing_keeps_a_lease_and_handing_back_blames_nothing(link, desk):
    desk.submit(3)
    chunks = desk.claim()
    age(link, desk, chunks)
    queues.renew(link, "assign", chunks)
    assert desk.claim() == []
    queues.hand_back(link, "assign", chunks)
    assert [(chunk.documents, chunk.deaths) for chunk in desk.claim()] == [(chunks[0].documents, 0)]


def test_a_document_sent_to_be_fetched_keeps_its_place(link, desk):
    job = desk.submit(3)
    [chunk] = desk.claim()
    queues.settle(link, "assign", [chunk], [chunk.documents[0], Onward("fetch"), chunk.documents[2]])
    assert desk.numbers(job) == ([0], 1)
    queues.settle(link, "fetch", desk.claim("fetch"), [Onward("assign", Fetched("<p>page"))])
    [back] = desk.claim()
    desk.echo([back])
    assert (back.page.html, link.woken) == ("<p>page", ["assign", "fetch"])
    assert desk.numbers(job) == ([0, 1, 2], None)


def test_hosts_take_turns_and_each_filed_url_is_drawn_once(link, desk):
    chunks = desk.file("a", "a", "a", "a.b", "", "busy")
    hosts.file(link, chunks[:1], ["a"])  # a replay
    rounds = [desk.draw(most, ["busy"]) for most in (2, 1, 5, 5, 5)]
    assert [[chunk.first for chunk in drawn] for drawn in rounds] == [[4, 0], [3], [1], [2], []]
    assert desk.draw() == chunks[-1:]


def test_a_drawn_url_whose_lease_lapses_comes_back(link, desk):
    desk.file("a")
    stale = desk.draw()
    age(link, desk, stale, "fetch")
    assert [chunk.deaths for chunk in desk.claim("fetch")] == [1]
    assert queues.settle(link, "fetch", stale, [Onward("assign", Fetched("<p>page"))]) is None


def test_no_url_is_drawn_while_fetched_pages_fill_the_project(link, desk):
    desk.file("a", "a")
    queues.settle(link, "fetch", desk.draw(), [Onward("assign", Fetched("x" * link.project_memory))])
    assert desk.draw() == []
    desk.echo(desk.claim())
    assert desk.draw()


def test_a_permit_passes_on_when_it_is_released_or_lapses(link):
    limit = rate_limits.Limit("host", most=2)
    assert [rate_limits.request(link, limit, holder) == 0 for holder in "abac"] == [True, True, True, False]
    rate_limits.release(link, limit, "a")
    rate_limits.renew(link, limit, "a")
    assert rate_limits.request(link, limit, "c") == 0
    link.redis.zadd("classmark:permits:host", {"b": 0})
    assert rate_limits.request(link, limit, "d") == 0


def test_a_shorter_pause_does_not_end_a_longer_one(link):
    limit = rate_limits.Limit("host")
    for seconds in (1, 600, 2):
        rate_limits.pause(link, limit, seconds)
    assert rate_limits.request(link, limit, "a") > 500


def test_small_jobs_are_claimed_together_and_projects_take_turns(link, desk):
    other = Desk(link)
    desk.submit(1000)
    for _ in range(5):
        other.submit(1)
    served = [desk.claim() for _ in range(3)]
    assert [(chunks[0].order.project, len(chunks)) for chunks in served] == [
        (desk.name, 1),
        (other.name, 5),
        (desk.name, 1),
    ]


def test_a_claim_names_the_taker_before_it(link, desk):
    desk.submit(600)
    assert queues.claim(link, "assign", taker="a").previous_taker == ""
    assert queues.claim(link, "assign", taker="b").previous_taker == "a"


def test_quick_work_is_claimed_in_larger_batches(link):
    desk = Desk(link, quick=True)
    desk.submit(1500)
    assert [sum(len(chunk.documents) for chunk in desk.claim()) for _ in range(2)] == [1024, 476]


def test_quick_batches_grow_with_the_backlog_up_to_a_limit(link):
    link.project_memory = 1 << 30
    desk, sizes = Desk(link, quick=True), []
    desk.submit(20_480)
    first = queues.claim(link, "assign", found_quick="another").chunks
    assert len(first) == 4
    queues.hand_back(link, "assign", first)
    while chunks := queues.claim(link, "assign", found_quick=desk.id).chunks:
        sizes.append(sum(len(chunk.documents) for chunk in chunks))
        desk.echo(chunks)
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-2], sum(sizes)) == (4096, 1024, 20_480)


def test_each_thread_and_process_talks_over_a_connection_of_its_own(link):
    def connection_id():
        return link.send(("CLIENT", "ID"))[0]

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
    link.redis.client_kill_filter(_id=mine)
    assert connection_id() > mine


def test_stories_have_one_holder_and_commit_their_state_with_their_results(link):
    desk = Desk(link, kind="stories")
    desk.submit(600)
    chunks = desk.claim()
    assert desk.claim() == []
    position = queues.settle(link, "assign", chunks, chunks[0].documents, story_record=b"one")
    assert queues.settle(link, "assign", chunks, chunks[0].documents, story_record=b"again") is None
    assert queues.story_records(link, desk.id, "0-0") == [(position, b"one")]
    assert desk.claim()


def test_an_idempotency_key_names_one_job_of_one_project(link, desk):
    job = desk.submit(2, "key")
    assert desk.submit(2, "key").id == job.id != Desk(link).submit(2, "key").id
    with pytest.raises(Conflict):
        desk.submit(3, "key")


def test_an_empty_job_is_done_at_once(desk):
    job = desk.submit(0)
    assert (jobs.find(desk.link, job.id).status, desk.numbers(job)) == ("done", ([], None))


@pytest.mark.parametrize(("size", "first_page"), [(10, 150), (1000, 20)])
def test_a_page_of_the_stream_is_bounded_in_bytes_and_skips_nothing(
    link, desk, monkeypatch, size, first_page
):
    monkeypatch.setattr(stream, "PAGE_BYTES", 20_000)
    ids = [link.redis.xadd(key("results", desk.name), {"result": b"1" * size}).decode() for _ in range(200)]
    stream.ensure_group(link, desk.name, "slow")

    def read(entries):
        return [entry for entry, _ in entries]

    assert read(stream.latest(link, desk.name, 150)) == ids[-first_page:]
    assert read(stream.read_after(link, desk.id, desk.name, ids[0], 150, 0)) == ids[1 : first_page + 1]
    assert read(stream.read_group(link, desk.name, "slow", 150)) == ids[:first_page]
    assert read(stream.read_group(link, desk.name, "slow", 10)) == ids[first_page : first_page + 10]
    assert read(stream.read_group(link, desk.name, "slow", 150, redelivery=0)) == ids[:first_page]


def test_results_outlast_their_time_until_every_group_has_acknowledged(link, desk):
    stream.ensure_group(link, desk.name, "slow")
    job = desk.finish(5, key="key")
    time.sleep(0.01)
    desk.expire_everything()
    entries = [entry for entry, _ in stream.read_group(link, desk.name, "slow", 10)]
    stream.acknowledge(link, desk.name, "slow", entries[:-1])
    desk.expire_everything()
    assert desk.published == 5
    stream.acknowledge(link, desk.name, "slow", entries[-1:])
    desk.expire_everything()
    assert (desk.published, desk.held) == (0, 0)
    assert desk.submit(5, "key").id != job.id


def test_a_full_project_names_the_stalled_group(link, desk):
    stream.ensure_group(link, desk.name, "sleeper")
    job = desk.finish(60, size=10_000)
    desk.numbers(job)  # with a group, reading over HTTP is not enough
    with pytest.raises(Full, match="sleeper"):
        desk.submit(60, size=10_000)
    stream.delete_group(link, desk.name, "sleeper")
    desk.submit(60, size=10_000)


def test_with_no_group_only_what_was_read_makes_room(link, desk):
    unread, read = desk.finish(40, size=10_000), desk.finish(40, size=10_000, key="key")
    desk.numbers(read, offset=1)  # not from the start
    with pytest.raises(Full, match="nothing is reading"):
        desk.submit(40, size=10_000)
    desk.numbers(read)
    desk.submit(40, size=10_000)
    assert len(desk.numbers(unread)[0]) == 40
    assert desk.submit(40, size=10_000, key="key").id == read.id
    with pytest.raises(Gone):
        desk.numbers(read)


def test_reading_by_cursor_makes_room_but_peeking_does_not(link, desk):
    desk.finish(60, size=10_000)
    [(newest, _)] = stream.latest(link, desk.name, 1)
    stream.read_after(link, desk.id, desk.name, newest, 100, 0)
    with pytest.raises(Full):
        desk.submit(60, size=10_000)
    assert len(stream.read_after(link, desk.id, desk.name, "0-0", 100, 0)) == 60
    desk.submit(60, size=10_000)


def test_a_job_that_could_never_fit_is_not_told_to_retry(desk):
    with pytest.raises(TooLarge):
        desk.submit(2, size=1 << 20)


def test_a_model_is_in_use_until_its_last_job_ends(link, desk):
    desk.submit(1)
    assert activity.model_in_use(link, desk.id, 1)
    desk.echo(desk.claim())
    assert not activity.model_in_use(link, desk.id, 1)


def test_purging_leaves_nothing_and_turns_late_work_away(link, desk):
    desk.finish(3, key="key")
    desk.file("a")
    desk.submit(3)
    held = desk.claim()
    retention.purge(link, desk.id, desk.name)
    assert desk.echo(held) is None
    with pytest.raises(NotFound):
        desk.submit(1)
    lasting = {name for name in link.redis.scan_iter() if link.redis.ttl(name) < 0}
    assert lasting == {b"classmark:assign:bell", b"classmark:fetch:bell"}


def test_the_memory_counted_is_near_what_redis_uses(link, desk):
    link.project_memory = 1 << 30
    for _ in range(40):
        desk.finish(500, size=200)
    used = sum(link.redis.memory_usage(name, samples=0) or 0 for name in link.redis.scan_iter())
    assert used == pytest.approx(desk.held, rel=0.3)
