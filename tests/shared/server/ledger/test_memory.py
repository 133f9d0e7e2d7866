"""Fetching stays within a project's memory, and a full Redis can still be drained."""

import json
import types

import pytest

from classmark.messages.jobs import JobOptions
from classmark.server import broker
from classmark.server.ledger import hosts, jobs, presence, queues, rate_limits, retention, stream
from classmark.server.ledger.connection import key
from classmark.server.ledger.job_spec import Fetched, Requeue
from tests.shared.server.ledger.project import LedgerProject

PAGE = "x" * 50_000
URLS = 120  # whose pages are six times the project's memory


class Crawl(LedgerProject):
    """One job whose URLs come host by host, so that they are not fetched in input order."""

    def __init__(self, link, **spec):
        super().__init__(link, **spec)
        chunks = self.queue_urls(*(f"host{n // 40}" for n in range(URLS)))
        self.job, self.most_held = jobs.find(link, chunks[0].job), 0

    def run(self, rounds=1):
        """Do what the fetcher, a worker and the cleanup would."""
        for _ in range(rounds):
            for chunk in self.claim_urls():
                page = None if chunk.cancelled else Fetched(PAGE)
                queues.settle(self.link, "fetch", [chunk], [Requeue("assign", page)])
            while chunks := self.claim():
                queues.settle(self.link, "assign", chunks, list(map(self._result, chunks)))
            self.most_held = max(self.most_held, self.held)
            target = retention.cleanup_target(self.link, self.id, self.held, crowded=False)
            retention.expire(self.link, self.id, self.name, self.settings, target)

    @property
    def done(self):
        return jobs.find(self.link, self.job.id).done

    def _result(self, chunk):
        text = chunk.page.html if chunk.page else ""
        result = {"project": self.name, "job": chunk.job, "n": chunk.first, "text": text}
        return json.dumps(result, separators=(",", ":")).encode()


def numbers(entries):
    return [json.loads(result)["n"] for _, result in entries]


def read_as_group(crawl, place):
    stream.ensure_group(crawl.link, crawl.id, crawl.name, "late")
    entries = stream.read_group(crawl.link, crawl.name, "late", 5)
    stream.acknowledge(crawl.link, crawl.name, "late", [entry for entry, _ in entries])
    return numbers(entries)


def read_by_cursor(crawl, place):
    entries = stream.read_after(crawl.link, crawl.id, crawl.name, place.cursor, 5, 0)
    assert stream.read_after(crawl.link, crawl.id, crawl.name, place.cursor, 5, 0) == entries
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
def test_a_crawl_pauses_until_it_is_read_and_then_loses_nothing(link, read, publish):
    crawl = Crawl(link, publish=publish)
    crawl.run(30)
    assert link.project_memory < crawl.most_held < 1.2 * link.project_memory
    assert "waiting for room, and nothing is reading" in str(retention.why_full(link, crawl.id, crawl.name))

    seen, place = [], types.SimpleNamespace(cursor="0-0", offset=0)
    for _ in range(200):
        if len(seen) < URLS:
            seen += read(crawl, place)
            crawl.run()
    assert sorted(seen) == list(range(URLS))
    assert crawl.most_held < 2.2 * link.project_memory
    stream.ensure_group(link, crawl.id, crawl.name, "late")
    stream.delete_group(link, crawl.name, "late")
    crawl.expire_everything()
    assert crawl.held == 0 if publish else crawl.held > 0  # unpublished results have a time of their own


def test_a_jobs_reader_does_not_outrun_a_stalled_group(link):
    crawl, offset = Crawl(link), 0
    stream.ensure_group(link, crawl.id, crawl.name, "stalled")
    for _ in range(60):
        offset += len(crawl.numbers(crawl.job, offset)[0])
        crawl.run()
    assert crawl.published == crawl.done < 40


def test_a_small_job_that_is_waited_for_passes_a_paused_crawl(link):
    crawl = Crawl(link)
    [chunk] = crawl.queue_urls("host0")
    crawl.run(30)
    small = jobs.wait(link, jobs.find(link, chunk.job), 0)
    assert small.status == "running"
    crawl.run()
    assert jobs.wait(link, small, 0).status == "done"


def test_a_paused_crawl_can_be_cancelled(link):
    crawl = Crawl(link)
    crawl.run(30)
    jobs.cancel(link, crawl.job.id)
    crawl.run(15)
    assert crawl.done == URLS
    assert not link.redis.exists(*(key(kind, crawl.id) for kind in ("filed", "hosts", "cancelled")))


def test_fetching_goes_on_when_there_is_nothing_to_read(link):
    crawl, none = Crawl(link), retention.FetchLimits(pause_at=0, stop_at=0)
    [chunk] = hosts.claim_urls(link, crawl.id, 1, (), none)
    queues.settle(link, "fetch", [chunk], [Requeue("assign", Fetched("page"))])
    assert hosts.claim_urls(link, crawl.id, 1, (), none) == []


def test_options_that_make_results_larger_reserve_memory(link):
    plain, wide = LedgerProject(link), LedgerProject(link, top=100)
    plain.submit(100), wide.submit(100)
    queues.hand_back(link, "assign", plain.claim())
    queues.hand_back(link, "assign", wide.claim())
    assert wide.held - plain.held > 100 * 97 * len('{"label":"a label","score":0.1234},')


def test_an_idempotency_key_tells_jobs_apart_by_their_top(link, project):
    job = project.submit(0, "key")
    assert link.redis.hget(key("job", job.id), "digest").decode() == jobs._digest([b"[null,[],true,true]"])
    with pytest.raises(Exception, match="another body"):
        jobs.accept(link, project.spec, project.settings, JobOptions(top=5), [], "key")


def test_a_full_redis_takes_all_that_is_needed_to_drain_it(link):
    crawl, before = Crawl(link), link.redis.config_get("maxmemory")["maxmemory"]
    crawl.run(3)
    link.redis.config_set("maxmemory", 1)
    try:
        crawl.run(3)
        assert crawl.done == 9
        link.check_format()
        presence.announce(link, "worker")
        broker.send_wake_up(link, "worker", "assign")
        rate_limits.pause(link, rate_limits.Limit("host"), 1)
        assert presence.alive(link)["worker"] == broker.has_wake_up(link, "worker") == 1
        assert jobs.wait(link, crawl.job, 0.05).status == "running"
        assert len(read_as_group(crawl, None)) == 5
        retention.expire(link, crawl.id, crawl.name, crawl.settings, target=0)
        assert crawl.published == 4
    finally:
        link.redis.config_set("maxmemory", before)


def test_signs_of_life_and_wake_ups_stay_out_of_the_append_only_file(link):
    before = link.redis.info("persistence")["aof_current_size"]
    presence.announce(link, "worker")
    broker.send_wake_up(link, "worker", "assign")
    assert link.redis.info("persistence")["aof_current_size"] == before


def test_a_group_that_polls_does_not_bring_back_a_deleted_projects_stream(link, project):
    retention.purge(link, project.id, project.name)
    stream.ensure_group(link, project.id, project.name, "polling")
    assert stream.read_group(link, project.name, "polling", 10) == []
    assert not link.redis.exists(key("results", project.name))


@pytest.mark.parametrize("answered", [0, 3])
def test_a_new_project_gets_nothing_of_a_lost_one_of_its_name(link, project, answered):
    other = LedgerProject(link)
    kept = other.finish(2)
    project.finish(answered)
    project.submit(3)
    retention.clear_name(link, project.name)
    assert (project.published, project.held, project.claim()) == (0, 0, [])
    assert other.numbers(kept) == ([0, 1], None)


def test_a_group_made_ahead_of_its_project_stays(link):
    link.redis.xgroup_create(key("results", "news"), "early", mkstream=True)
    retention.clear_name(link, "news")
    assert [group.name for group in stream.groups(link, "news")] == ["early"]
