import asyncio
import hashlib
import json
import sys
import time

import pytest
import sqlalchemy

from classmark.environment import Environment
from classmark.messages.jobs import JobOptions
from classmark.server.ledger import activity, retention
from classmark.server.services import Services
from classmark.server.store import projects, tables
from classmark.server.store.documents import batches
from classmark.server.store.outbound import feed_entries as entries
from classmark.server.store.outbound import feeds
from classmark.server.submission import submit
from classmark_worker.outbound.feeds import Poller
from classmark_worker.outbound.http import exchange
from classmark_worker.outbound.http.downloads import Downloader
from tests.servers import sample, until
from tests.worker.sites import REPORT, Site


def rss(*ids, link="/page"):
    """Answers conditional requests, as most feeds do."""
    items = "".join(
        f"<item><guid isPermaLink='false'>{name}</guid><title>Report</title><link>{link}</link>"
        "<description>The team won the match</description></item>"
        for name in ids
    )
    tag, body = f'"{hash(ids)}"', f'<rss version="2.0"><channel>{items}</channel></rss>'.encode()
    return lambda visit: (
        (304, {}, b"") if visit.headers["If-None-Match"] == tag else (200, {"ETag": tag}, body)
    )


def items(*given):
    """A feed of entries that are each a guid, a title, and perhaps a link and a description."""

    def item(guid, title, link="", description="Text"):
        fields = {"guid": guid, "title": title, "link": link, "description": description}
        return "".join(f"<{name}>{value}</{name}>" for name, value in fields.items() if value)

    body = "".join(f"<item>{item(*entry)}</item>" for entry in given)
    return 200, {}, f'<rss version="2.0"><channel>{body}</channel></rss>'.encode()


class Bench:
    """A poller that the test steps by hand, on storage with no workers."""

    def __init__(self, services, site):
        self.services, self.site = services, site
        self.subscribe("/feed")

    def subscribe(self, *paths):
        with self.services.database.begin() as db:
            settings = {"kind": "stories", "feeds": [self.site.url + path for path in paths]}
            self.project, _ = projects.put(db, "news", settings)

    def feeds(self):
        with self.services.database.connect() as db:
            return feeds.of_project(db, self.project)

    def poller(self, pool=None):
        return Poller(self.services, Downloader(self.services.ledger, pool))

    def poll(self, known=None):
        async def each():
            async with exchange.open_pool("127.0.0.1") as pool:
                for feed in known or self.feeds():
                    await self.poller(pool).poll(self.project, feed)

        asyncio.run(each())

    def submit(self):
        """How many documents have been submitted in all."""
        while self.poller().submit_some(self.project):
            pass
        return activity.backlog(self.services.ledger, self.project.id).documents

    def take(self):
        """The id and title of each entry that waits, as its job would have them."""
        taken = []
        with self.services.database.begin() as db:
            while job := entries.next_job(db, self.project.id, 1 << 20):
                taken += [(document["id"], document["title"]) for document in map(json.loads, job[1])]
                entries.mark_submitted(db, self.project.id, job[0])
        return taken

    def remembered(self):
        with self.services.database.connect() as db:
            return db.scalar(sqlalchemy.select(sqlalchemy.func.count()).select_from(tables.feed_entries))


@pytest.fixture
def bench(database, redis_url, tmp_path):
    url = database.url.render_as_string(hide_password=False)
    services = Services(Environment(home=tmp_path, redis_url=redis_url, database_url=url))
    with Site() as site:
        yield (made := Bench(services, site))
    retention.purge(services.ledger, made.project.id, made.project.name)
    services.database.dispose()


def test_an_entry_is_submitted_once_even_if_the_poller_dies_after_submitting(bench, monkeypatch):
    bench.site.routes["/feed"] = rss(2, 1, 1)
    bench.poll()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(entries, "mark_submitted", lambda *_: sys.exit())
        bench.submit()
    bench.site.routes["/feed"] = rss(3, 2, 1)
    bench.poll()
    assert bench.submit() == 3


def test_a_poll_is_conditional_and_is_not_repeated_by_a_rival(bench):
    bench.site.routes["/feed"] = rss(1)
    unpolled = bench.feeds()
    for known in (unpolled, unpolled, None):
        bench.poll(known)
    assert [bool(visit.headers["If-None-Match"]) for visit in bench.site.visits] == [False, True]
    assert (bench.submit(), bench.feeds()[0].failures) == (1, 0)


def test_feeds_share_an_entry_only_if_its_id_is_a_uri(bench):
    bench.subscribe("/feed", "/other")
    bench.site.routes |= dict.fromkeys(["/feed", "/other"], rss(1, "urn:story:1"))
    bench.poll()
    assert bench.submit() == 3


def test_feeds_in_one_folder_that_number_their_entries_alike_get_distinct_ids(bench):
    with bench.services.database.begin() as db:
        batches.add(db, bench.project.id, *batches.parse_documents([b'{"id": "2", "text": "An upload"}']))
    bench.subscribe("/feeds/jobs", "/feeds/news")
    for name in ("jobs", "news"):
        bench.site.routes[f"/feeds/{name}"] = items(("2", f"{name} 2"), ("1", f"{name} 1"))
    bench.poll()
    titles = dict(bench.take())
    assert sorted(titles.values()) == ["jobs 1", "jobs 2", "news 1", "news 2"]
    assert (titles["1"], "2" in titles) == ("jobs 1", False)


def test_entries_that_share_a_guid_are_each_submitted_once_and_edits_are_not(bench):
    def poll(*listed):
        bench.site.routes["/feed"] = items(*listed)
        bench.poll()
        return bench.take()

    def note(number, text=""):
        return "urn:post", f"Note {number}", f"/{number}", f"About {number}{text}"

    taken = poll(note(1), ("own", "Title", "/own"))
    taken += poll(note(2), ("own", "A better title", "/own", "And another text"))
    taken += poll(note(4), note(3), note(2, ", edited"), ("own", "A better title", "/moved"))
    taken += poll(note(5), note(4), note(1))
    assert [title for _, title in taken] == ["Title", *(f"Note {number}" for number in range(1, 6))]
    assert len(dict(taken)) == 6


def test_entries_that_revision_0001_has_seen_are_not_submitted_again(bench):
    [feed] = bench.feeds()
    with bench.services.database.begin() as db:
        feeds.record_poll(db, feed, {})
        for known in (f"{bench.site.url}/17", "urn:post"):
            key = hashlib.sha256(ascii(known).encode()).hexdigest()[:32]
            row = {"project_id": feed.project_id, "feed_id": feed.id, "key": key, "seen": 1, "waiting": False}
            db.execute(tables.feed_entries.insert().values(row))
    old = [("17", "Relative"), ("urn:post", "One", "/1"), ("urn:post", "Two", "/2")]
    for listed in (old, [("urn:post", "Three", "/3"), ("18", "New"), *old]):
        bench.site.routes["/feed"] = items(*listed)
        bench.poll()
    taken = bench.take()
    assert [title for _, title in taken] == ["New", "Three"]
    assert "urn:post" not in dict(taken)


def test_entries_wait_while_the_project_is_full(bench):
    bench.site.routes["/feed"] = rss(1, 2)
    bench.poll()
    bench.services.ledger.project_memory = 4000
    submit(bench.services, "news", JobOptions(), [b'{"text":"%b"}' % (b"x" * 2000)], None)
    assert bench.submit() == 1
    bench.services.ledger.project_memory = 1 << 20
    assert bench.submit() == 3


def test_what_is_kept_of_a_feed_is_bounded(bench, monkeypatch):
    monkeypatch.setattr(entries, "REMEMBERED", 2)
    monkeypatch.setattr(entries, "MOST_WAITING", 3)
    for first in (0, 10, 20):
        bench.site.routes["/feed"] = rss("pinned", first, first + 1)
        bench.poll()
        submitted = bench.submit()
    assert (submitted, bench.remembered()) == (7, 5)

    bench.site.routes["/feed"] = rss(30, 31, 32)
    bench.poll()
    bench.poll()
    assert (len(bench.site.visits), "paused" in bench.feeds()[0].error) == (4, True)

    bench.subscribe()
    assert bench.poller().due() is None
    assert bench.remembered() == 0


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_feed_that_expands_without_bound_gives_no_entry(bench):
    entries = "".join(f'<entry><link href="{number}"/></entry>' for number in range(4000))
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/{"a" * 50_000}/">{entries}</feed>'
    bench.site.routes["/feed"] = (200, {}, feed.encode())
    bench.poll()
    assert (bench.submit(), bench.feeds()[0].failures) == (0, 1)


@pytest.mark.parametrize(("failures", "pause"), [(0, 900), (1, 900), (3, 3600), (5000, 6 * 3600)])
def test_a_failing_feed_backs_off(failures, pause):
    def is_due(ago):
        return feeds.Feed("f", "p", "", time.time() - ago, failures=failures).is_due(900)

    assert (is_due(pause - 5), is_due(pause + 5)) == (False, True)


def test_entries_wait_for_a_model_and_a_failing_feed_shows(service):
    with Site({"/feed": rss("a", "b")}) as site:
        project = service.project(
            feeds=[f"{site.url}/feed", f"{site.url}/page"], feeds_every=1, feeds_full_text=True
        )
        until(lambda: site.to("/feed"))
        site.routes["/feed"] = rss("c")
        service.client.add(project, sample())
        service.client.train(project)
        until(lambda: len(service.published(project)) == 3)
        [warning] = until(lambda: service.client.project(project).warnings)
        service.client.put_project(project, feeds=[])
    assert "The answer is not an RSS or Atom feed" in warning
    assert sorted(result["id"] for result in service.published(project)) == ["a", "b", "c"]
    assert {document.text for document in service.client.documents(project, id=["a", "b", "c"])} == {REPORT}


def test_a_feed_that_is_cut_off_fails_and_its_broken_entry_waits(bench):
    _, _, whole = items(("b", "Second"), ("a", "First of all"))
    bench.site.routes["/feed"] = 200, {"ETag": '"1"'}, whole[: whole.index(b" of all")]
    bench.poll()
    [feed] = bench.feeds()
    assert ("cut off" in feed.error, feed.validators, bench.take()) == (True, {}, [("b", "Second")])
    bench.site.routes["/feed"] = 200, {}, whole
    bench.poll()
    assert (bench.feeds()[0].error, bench.take()) == (None, [("a", "First of all")])
