"""Fetching single pages, from sites on loopback."""

import asyncio
import base64
import email.utils
import gzip
import itertools
import re
import socket
import ssl
import time
import tracemalloc
import zlib

import pytest

from classmark import limits
from classmark.messages.jobs import Failure
from classmark.server.ledger.connection import LedgerConnection
from classmark_worker.outbound.content import PageFetcher
from classmark_worker.outbound.http import connections, downloads, exchange, robots, urls
from classmark_worker.outbound.http.downloads import Downloader, DownloadOptions
from classmark_worker.outbound.http.failures import FetchError
from tests.worker.sites import HTML, PAGE, REPORT, TEXT, Site, in_turn, redirect, self_signed

GZIP = HTML | {"Content-Encoding": "gzip"}


@pytest.fixture
def ledger(redis_url):
    ledger = LedgerConnection(redis_url, 1 << 30, print)
    yield ledger
    for name in ledger.redis.scan_iter("classmark:rest:*"):  # a later site may get the same port
        ledger.redis.delete(name)


@pytest.fixture
def site():
    with Site() as running:
        yield running


def offline(host):
    """The system's resolver, for names that need no name server."""
    assert host == b"localhost" or re.fullmatch(rb"[0-9a-fx.:]+", host)
    return connections.resolve(host)


async def fetcher(ledger, addresses, allow="127.0.0.1", resolver=offline):
    async with exchange.open_pool(allow, resolver) as pool:
        downloader = Downloader(ledger, pool)
        source = PageFetcher(downloader, robots.Robots(downloader, robots.new_cache()))
        return await asyncio.gather(*map(source.fetch, addresses))


def fetch(ledger, address, **options):
    return asyncio.run(fetcher(ledger, [address], **options))[0]


def verdict(page):
    return page.error.code, page.error.retryable


def refusal(ledger, address, options, resolver=offline):
    """Of a download with no robots.txt, under options that keep the test short."""

    async def download():
        async with exchange.open_pool("127.0.0.1", resolver) as pool:
            await Downloader(ledger, pool).get(urls.parse(address), options)

    with pytest.raises(FetchError) as raised:
        asyncio.run(download())
    return raised.value.failure.code, raised.value.failure.retryable


def pdf(text):
    content = f"BT /F1 12 Tf ({text}) Tj ET"
    font = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Size 5>>\nstartxref\n0\n%%EOF".encode()


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        (HTML, PAGE[2], REPORT),
        ({}, PAGE[2], REPORT),
        (GZIP, gzip.compress(PAGE[2]), REPORT),
        (HTML | {"Content-Encoding": "deflate"}, zlib.compress(PAGE[2]), REPORT),
        ({"Content-Type": "Text/HTML; charset=koi8-r"}, "<p>Матч</p>".encode("koi8-r"), "Матч"),
        (TEXT, b"a <script> & b", "a &lt;script&gt; &amp; b"),
        ({"Content-Type": "application/octet-stream"}, pdf(REPORT), REPORT),
    ],
    ids=["html", "untyped", "gzip", "deflate", "charset", "text", "pdf"],
)
def test_an_answer_becomes_html(ledger, site, headers, body, expected):
    site.routes["/page"] = 200, headers, body
    page = fetch(ledger, f"{site.url}/page")
    assert (page.error, page.final_url) == (None, None)
    assert expected in page.html
    assert {visit.headers["User-Agent"].partition("/")[0] for visit in site.visits} == {"classmark"}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((404, HTML, PAGE[2]), ("http_status", False)),
        ((304, {}, b""), ("http_status", False)),
        ((429, {"Retry-After": "9" * 400}, b""), ("rate_limited", True)),
        (redirect("/page"), ("redirect_loop", False)),
        (redirect("file:///page.html"), ("unsupported_scheme", False)),
        (redirect("http://[oops"), ("invalid_url", False)),
        ((200, {"Content-Type": "image/png"}, b"\x89PNG"), ("unsupported_type", False)),
        ((200, {"Content-Type": "application/octet-stream"}, b"MZ"), ("unsupported_type", False)),
        ((200, {"Content-Type": "application/pdf"}, b"%PDF-1.4 no more"), ("unreadable_pdf", False)),
        ((200, GZIP, b"not gzip"), ("bad_response", False)),
        ((200, HTML, itertools.repeat(b"x" * 65536)), ("page_too_large", False)),
        ((200, HTML | {"Content-Length": 1 << 40}, []), ("page_too_large", False)),
    ],
)
def test_each_failure_has_its_code(ledger, site, answer, expected):
    site.routes["/page"] = answer
    assert verdict(fetch(ledger, f"{site.url}/page")) == expected


@pytest.mark.parametrize("address", ["http://", "http://xn--/", "http://a\nb/", "http://127.0.0.1:99999/"])
def test_a_malformed_url_is_refused(address):
    with pytest.raises(FetchError) as raised:
        urls.parse(address)
    assert raised.value.failure.code == "invalid_url"


def test_a_compression_bomb_is_not_unpacked(ledger, site):
    packer, block = zlib.compressobj(1, wbits=31), bytes(1 << 20)
    site.routes["/page"] = 200, GZIP, b"".join(packer.compress(block) for _ in range(200)) + packer.flush()
    tracemalloc.start()
    page = fetch(ledger, f"{site.url}/page")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert verdict(page) == ("page_too_large", False)
    assert peak < 3 * limits.DOCUMENT_BYTES


def test_a_dripping_answer_runs_out_of_time(ledger, site):
    site.routes["/page"] = 200, HTML, (time.sleep(0.05) or b"x" for _ in itertools.count())
    assert refusal(ledger, f"{site.url}/page", DownloadOptions(seconds=0.5)) == ("fetch_timeout", True)
    assert len(site.visits) <= 1  # no time is left to try again


@pytest.mark.parametrize(
    "answer", [(200, HTML | {"Content-Length": 99}, [b"short"]), (200, GZIP, gzip.compress(PAGE[2])[:-20])]
)
def test_a_cut_answer_is_no_page(ledger, site, answer):
    site.routes["/page"] = answer
    assert refusal(ledger, f"{site.url}/page", DownloadOptions(attempts=1)) == ("connection_failed", True)


def test_a_closed_port_can_be_retried(ledger):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
        assert refusal(ledger, address, DownloadOptions(attempts=1)) == ("connection_failed", True)


@pytest.mark.parametrize(("number", "retryable"), [(socket.EAI_NONAME, False), (socket.EAI_AGAIN, True)])
def test_a_name_that_does_not_resolve(ledger, number, retryable):
    def resolver(_):
        raise socket.gaierror(number, "no answer")

    assert refusal(ledger, "http://nowhere.test/", DownloadOptions(attempts=1), resolver) == (
        "unknown_host",
        retryable,
    )


def test_a_certificate_must_be_trusted_and_for_the_name(ledger, tmp_path, monkeypatch):
    both = tmp_path / "certificate.pem"
    with Site(tls=self_signed(both)) as secure, Site() as plain:

        def visit(name, server=secure):
            return fetch(
                ledger, f"https://{name}:{server.server_port}/page", resolver=lambda _: ["127.0.0.1"]
            )

        assert verdict(visit("site.test")) == ("tls_failed", False)
        monkeypatch.setattr(exchange, "_ssl_context", lambda: ssl.create_default_context(cafile=both))
        assert REPORT in visit("site.test").html
        assert verdict(visit("other.test")) == verdict(visit("site.test", plain)) == ("tls_failed", False)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelt(ledger, site, host):
    assert verdict(fetch(ledger, f"http://{host}:{site.server_port}/page", allow="")) == (
        "address_refused",
        False,
    )
    assert not site.visits


def test_a_redirect_cannot_leave_what_is_allowed(ledger, site):
    with Site({"/page": redirect(f"{site.url}/page")}) as allowed:
        address = f"http://wiki.test:{allowed.server_port}/page"
        page = fetch(ledger, address, allow="wiki.test", resolver=lambda _: ["127.0.0.1"])
    assert verdict(page) == ("address_refused", False)
    assert allowed.to("/page")
    assert not site.visits


def test_proxy_variables_are_not_used(ledger, site, monkeypatch):
    with Site() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert REPORT in fetch(ledger, f"{site.url}/page").html
    assert not proxy.visits


def test_a_redirect_keeps_cookies_and_passwords_to_their_host(ledger, site):
    site.routes["/in"] = 302, {"Location": "/on", "Set-Cookie": "seen=1"}, b""
    with Site() as other:
        final = f"http://other.test:{other.server_port}/page"
        site.routes["/on"] = redirect(final)
        page = fetch(ledger, site.url.replace("//", "//me:secret@") + "/in", resolver=lambda _: ["127.0.0.1"])
    own, foreign = site.to("/on")[0].headers, other.to("/page")[0].headers
    assert page.final_url == final
    assert (own["Cookie"], own["Authorization"]) == (
        "seen=1",
        f"Basic {base64.b64encode(b'me:secret').decode()}",
    )
    assert (foreign["Cookie"], foreign["Authorization"]) == (None, None)


def test_retries_are_bounded(ledger, site):
    site.routes["/page"] = 503, {}, b""
    assert refusal(ledger, f"{site.url}/page", DownloadOptions(attempts=2)) == ("http_status", True)
    assert len(site.visits) == 2


def test_retry_after_is_waited_for(ledger, site):
    site.routes["/page"] = in_turn((429, {"Retry-After": 2}, b""), PAGE)
    assert REPORT in fetch(ledger, f"{site.url}/page").html
    first, second = site.to("/page")
    assert second.time - first.time >= 2


def test_a_long_retry_after_keeps_every_fetcher_away(ledger, site):
    site.routes["/page"] = 503, {"Retry-After": email.utils.formatdate(time.time() + 900, usegmt=True)}, b""
    assert verdict(fetch(ledger, f"{site.url}/page")) == ("http_status", True)
    assert verdict(fetch(ledger, f"{site.url}/other")) == ("rate_limited", True)
    assert [visit.path for visit in site.visits] == ["/robots.txt", "/page"]


def test_fetchers_share_the_limit_on_a_host(ledger, site):
    async def two_fetchers():
        both = asyncio.gather(*(fetcher(ledger, [f"{site.url}/held"] * 4) for _ in range(2)))
        while len(site.to("/held")) < downloads.HOST_REQUESTS:
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.4)
        at_once = len(site.to("/held"))
        site.released.set()
        return at_once, await both

    at_once, pages = asyncio.run(two_fetchers())
    assert at_once == downloads.HOST_REQUESTS
    assert [page.error for page in itertools.chain(*pages)] == [None] * 8


def test_robots_txt_is_read_once_and_obeyed_after_redirects(ledger, site):
    rules = b"\xef\xbb\xbfUser-agent: classmark\nDisallow: /private\n\nUser-agent: *\nDisallow: /\n"
    site.routes |= {
        "/robots.txt": redirect("/rules"),
        "/rules": (200, TEXT, rules),
        "/in": redirect("/private"),
    }
    page, *barred = asyncio.run(fetcher(ledger, [site.url + path for path in ("/page", "/private", "/in")]))
    assert REPORT in page.html
    assert [verdict(page) for page in barred] == [("robots_disallowed", False)] * 2
    assert (len(site.to("/rules")), site.to("/private")) == (1, [])


def test_an_endless_robots_txt_counts_as_far_as_it_is_read(ledger, site):
    site.routes["/robots.txt"] = (
        200,
        TEXT,
        itertools.chain([b"User-agent: *\nDisallow: /p\n"], itertools.repeat(b"#" * 9999 + b"\n")),
    )
    assert verdict(fetch(ledger, f"{site.url}/page")) == ("robots_disallowed", False)


def test_a_site_whose_robots_txt_fails_is_left_alone(ledger, site):
    site.routes["/robots.txt"] = 500, {"Retry-After": 600}, b""
    assert verdict(fetch(ledger, f"{site.url}/page")) == ("robots_unavailable", True)
    assert not site.to("/page")


def test_crawl_delay_is_kept_up_to_a_bound(ledger, site, monkeypatch):
    monkeypatch.setattr(robots, "MAX_CRAWL_DELAY_SECONDS", 0.5)
    site.routes["/robots.txt"] = 200, TEXT, b"User-agent: *\nCrawl-delay: 86400\n"
    started = time.monotonic()
    pages = asyncio.run(fetcher(ledger, [f"{site.url}/page"] * 2))
    assert [page.error for page in pages] == [None, None]
    assert site.visits[-1].time - started >= 0.5


def test_the_robots_cache_is_bounded_and_soon_forgets_a_failure():
    cache = robots.new_cache()
    for place in "abc":
        cache[place] = robots.Rules(None, robots.CACHE_BYTES // 3)
    cache["failed"] = robots.Rules(Failure("robots_unavailable", "", True))
    assert sorted(cache) == ["b", "c", "failed"]
    cache.expire(time.monotonic() + robots.CACHE_FAILURE_SECONDS + 1)
    assert sorted(cache) == ["b", "c"]
