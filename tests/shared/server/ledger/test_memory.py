"""Fetching stays within a project's memory, and a full Redis can still be drained."""

import json
import types

import pytest

from classmark.messages.jobs import JobOptions
from classmark.server import broker
from classmark.server.ledger import hosts, jobs, presence, queues, rate_limits, retention, stream
from classmark.server.ledger.connection import key
from classmark.server.ledger.job_spec import FetchedPage, Requeue
from tests.shared.server.ledger.project import LedgerProject

PAGE = "x" * 50_000
URLS = 120  # whose pages are six times the project's memory


class Crawl(LedgerProject):
    """One job whose URLs come host by host, so that they are not fetched in input order."""

    def __init__(self, ledger, **spec):
        super().__init__(ledger, **spec)
        chunks = self.queue_urls(*(f"host{n // 40}" for n in range(URLS)))
        self.job, self.most_held = jobs.find(ledger, chunks[0].job), 0

    def run(self, rounds=1):
        """Do what the fetcher, a worker and the cleanup would."""
        for _ in range(rounds):
            for chunk in self.claim_urls():
                page = None if chunk.cancelled else FetchedPage(PAGE)
                queues.settle(self.ledger, "fetch", [chunk], [Requeue("assign", page)])
            while chunks := self.claim():
                queues.settle(self.ledger, "assign", chunks, list(map(self._result, chunks)))
            self.most_held = max(self.most_held, self.held)
            target = retention.cleanup_target(self.ledger, self.id, self.held, crowded=False)
            retention.expire(self.ledger, self.id, self.name, self.settings, target)

    @property
    def done(self):
        return jobs.find(self.ledger, self.job.id).done

    def _result(self, chunk):
        text = chunk.page.html if chunk.page else ""
        result = {"project": self.name, "job": chunk.job, "n": chunk.first, "text": text}
        return json.dumps(result, separators=(",", ":")).encode()


def numbers(entries):
    return [json.loads(result)["n"] for _, result in entries]


def read_as_group(crawl, place):
    stream.ensure_group(crawl.ledger, crawl.id, crawl.name, "late")
    entries = stream.read_group(crawl.ledger, crawl.name, "late", 5)
    stream.acknowledge(crawl.ledger, crawl.name, "late", [entry for entry, _ in entries])
    return numbers(entries)


def read_by_cursor(crawl, place):
    entries = stream.read_after(crawl.ledger, crawl.id, crawl.name, place.cursor, 5, 0)
    assert stream.read_after(crawl.ledger, crawl.id, crawl.name, place.cursor, 5, 0) == entries
    place.cursor = entries[-1][0] if entries else place.cursor
    return numbers(entries)


def read_the_job(crawl, place):
    found, _ = crawl.numbers(crawl.job, place.offset, 5)
    if crawl.done < URLS:
        crawl.run()
        assert crawl.numbers(crawl.job, place.offset, len(found))[0] == found  # as after a lost reply
    place.offset += len(found)
    return found


@pytest.mark.parametrize(
    ("read", "publish"),
    [(read_as_group, True), (read_by_cursor, True), (read_the_job, True), (read_the_job, False)],
)
def test_a_crawl_pauses_until_it_is_read_and_then_loses_nothing(ledger, read, publish):
    crawl = Crawl(ledger, publish=publish)
    crawl.run(30)
    assert ledger.project_memory < crawl.most_held < 1.2 * ledger.project_memory
    assert "waiting for room, and nothing is reading" in str(retention.why_full(ledger, crawl.id, crawl.name))

    seen, place = [], types.SimpleNamespace(cursor="0-0", offset=0)
    for _ in range(200):
        if len(seen) < URLS:
            seen += read(crawl, place)
            crawl.run()
    assert sorted(seen) == list(range(URLS))
    assert crawl.most_held < 2.2 * ledger.project_memory
    stream.ensure_group(ledger, crawl.id, crawl.name, "late")
    stream.delete_group(ledger, crawl.name, "late")
    crawl.expire_everything()
    assert crawl.held == 0 if publish else crawl.held > 0  # unpublished results have a time of their own


def test_a_jobs_reader_does_not_outrun_a_stalled_group(ledger):
    crawl, offset = Crawl(ledger), 0
    stream.ensure_group(ledger, crawl.id, crawl.name, "stalled")
    for _ in range(60):
        offset += len(crawl.numbers(crawl.job, offset)[0])
        crawl.run()
    assert crawl.published == crawl.done < 40


def test_a_small_job_that_is_waited_for_passes_a_paused_crawl(ledger):
    crawl = Crawl(ledger)
    [chunk] = crawl.queue_urls("host0")
    crawl.run(30)
    small = jobs.wait(ledger, jobs.find(ledger, chunk.job), 0)
    assert small.status == "running"
    crawl.run()
    assert jobs.wait(ledger, small, 0).status == "done"


def test_a_paused_crawl_can_be_cancelled(ledger):
    crawl = Crawl(ledger)
    crawl.run(30)
    jobs.cancel(ledger, crawl.job.id)
    crawl.run(15)
    assert crawl.done == URLS
    assert not ledger.redis.exists(*(key(kind, crawl.id) for kind in ("filed", "hosts", "cancelled")))


def test_fetching_goes_on_when_there_is_nothing_to_read(ledger):
    crawl, none = Crawl(ledger), retention.FetchLimits(pause_at=0, stop_at=0)
    [chunk] = hosts.claim_urls(ledger, crawl.id, 1, (), none)
    queues.settle(ledger, "fetch", [chunk], [Requeue("assign", FetchedPage("page"))])
    assert hosts.claim_urls(ledger, crawl.id, 1, (), none) == []


def test_options_that_make_results_larger_reserve_memory(ledger):
    plain, wide = LedgerProject(ledger), LedgerProject(ledger, top=100)
    plain.submit(100), wide.submit(100)
    queues.hand_back(ledger, "assign", plain.claim())
    queues.hand_back(ledger, "assign", wide.claim())
    assert wide.held - plain.held > 100 * 97 * len('{"label":"a label","score":0.1234},')


def test_an_idempotency_key_tells_jobs_apart_by_their_top(ledger, project):
    job = project.submit(0, "key")
    assert ledger.redis.hget(key("job", job.id), "digest").decode() == jobs._digest([b"[null,[],true,true]"])
    with pytest.raises(Exception, match="another body"):
        jobs.accept(ledger, project.spec, project.settings, JobOptions(top=5), [], "key")


def test_a_full_redis_takes_all_that_is_needed_to_drain_it(ledger):
    crawl, before = Crawl(ledger), ledger.redis.config_get("maxmemory")["maxmemory"]
    crawl.run(3)
    ledger.redis.config_set("maxmemory", 1)
    try:
        crawl.run(3)
        assert crawl.done == 9
        ledger.check_format()
        presence.announce(ledger, "worker")
        broker.send_wake_up(ledger, "worker", "assign")
        rate_limits.pause(ledger, rate_limits.RateLimit("host"), 1)
        assert presence.alive(ledger)["worker"] == broker.has_wake_up(ledger, "worker") == 1
        assert jobs.wait(ledger, crawl.job, 0.05).status == "running"
        assert len(read_as_group(crawl, None)) == 5
        retention.expire(ledger, crawl.id, crawl.name, crawl.settings, target=0)
        assert crawl.published == 4
    finally:
        ledger.redis.config_set("maxmemory", before)


def test_signs_of_life_and_wake_ups_stay_out_of_the_append_only_file(ledger):
    before = ledger.redis.info("persistence")["aof_current_size"]
    presence.announce(ledger, "worker")
    broker.send_wake_up(ledger, "worker", "assign")
    assert ledger.redis.info("persistence")["aof_current_size"] == before


def test_a_group_that_polls_does_not_bring_back_a_deleted_projects_stream(ledger, project):
    retention.purge(ledger, project.id, project.name)
    stream.ensure_group(ledger, project.id, project.name, "polling")
    assert stream.read_group(ledger, project.name, "polling", 10) == []
    assert not ledger.redis.exists(key("results", project.name))


@pytest.mark.parametrize("answered", [0, 3])
def test_a_new_project_gets_nothing_of_a_lost_one_of_its_name(ledger, project, answered):
    other = LedgerProject(ledger)
    kept = other.finish(2)
    project.finish(answered)
    project.submit(3)
    retention.clear_name(ledger, project.name)
    assert (project.published, project.held, project.claim()) == (0, 0, [])
    assert other.numbers(kept) == ([0, 1], None)


def test_a_group_made_ahead_of_its_project_stays(ledger):
    ledger.redis.xgroup_create(key("results", "news"), "early", mkstream=True)
    retention.clear_name(ledger, "news")
    assert [group.name for group in stream.groups(ledger, "news")] == ["early"]
