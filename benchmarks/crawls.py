"""Times crawls from `classmark assign` to its output file, and what idle projects cost the fetcher.

python -m benchmarks.crawls CORPORA_FOLDER    (the WARC file takes 1.2 GB of temporary space)
"""

import argparse
import asyncio
import contextlib
import functools
import gzip
import json
import multiprocessing
import resource
import tempfile
import time
import zlib
from pathlib import Path

from benchmarks.corpora import read
from benchmarks.load import cpu_seconds
from tests.servers import Service, free_port, until

HOSTS = [f"127.0.0.{n}" for n in range(2, 202)]
ANSWER_SECONDS = 0.05
SLOW_EVERY, SLOW_SECONDS = 331, 3  # a few pages of any crawl are slow
IDLE_SECONDS = 10
ROLES = ("api", "redis", "worker", "fetcher", "scheduler")
FEED = b'<rss version="2.0"><channel><title>News</title></channel></rss>'


def ending(number):
    """Return what makes a copy of a page a document of its own."""
    return b"<p>Page %d" % number


def write_warc(path, pages, count):
    """Write a compressed WARC file. Each page is a gzip member of its own, so that it is compressed once."""
    compressed = functools.cache(functools.partial(gzip.compress, compresslevel=6))
    http = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"
    with path.open("wb") as file:
        for number in range(count):
            page = pages[number % len(pages)]
            header = (
                f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://example.org/{number}\r\n"
                "Content-Type: application/http; msgtype=response\r\n"
                f"Content-Length: {len(http) + len(page) + len(ending(number))}\r\n\r\n"
            )
            file.write(gzip.compress(header.encode() + http) + compressed(page))
            file.write(gzip.compress(ending(number) + b"\r\n\r\n"))


def serve(pages, port, listening):
    """Serve the pages, compressed, from every host. `/feed` is an empty feed, and there is no robots.txt."""

    @functools.cache
    def started(page):
        compressor = zlib.compressobj(wbits=31)
        return compressor.compress(page) + compressor.flush(zlib.Z_SYNC_FLUSH), compressor

    def response(path):
        if not path.isdigit():
            return (b"200 OK", b"", FEED) if path == b"feed" else (b"404 Not Found", b"", b"")
        start, compressor = started(pages[int(path) % len(pages)])
        rest = compressor.copy()
        headers = b"Content-Type: text/html; charset=utf-8\r\nContent-Encoding: gzip\r\n"
        return b"200 OK", headers, start + rest.compress(ending(int(path))) + rest.flush()

    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                path = request.split()[1][1:]
                is_slow = path.isdigit() and int(path) % SLOW_EVERY == 0
                await asyncio.sleep(SLOW_SECONDS if is_slow else ANSWER_SECONDS)
                status, headers, body = response(path)
                writer.write(
                    b"HTTP/1.1 %b\r\n%bContent-Length: %d\r\n\r\n%b" % (status, headers, len(body), body)
                )

    async def run():
        server = await asyncio.start_server(answer, HOSTS, port)
        listening.set()
        await server.serve_forever()

    for page in pages:
        started(page)
    asyncio.run(run())


@contextlib.contextmanager
def sites(pages):
    """Run the sites in a process of their own, and give their URLs."""
    port, listening = free_port(), multiprocessing.Event()
    process = multiprocessing.Process(target=serve, args=(pages, port, listening))
    process.start()
    try:
        until(listening.is_set)
        yield [f"http://{host}:{port}" for host in HOSTS]
    finally:
        process.terminate()


def spent(service):
    """Return the CPU seconds so far of each role, and of the commands that have ended."""
    seconds = cpu_seconds({role: service.processes(role)[0] for role in ROLES})
    seconds["command"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return seconds


def assign(service, project, name, file, count):
    output = file.with_name(f"{name}.jsonl")
    before, start = spent(service), time.perf_counter()
    service.cli("assign", project, file, "--output", output)
    seconds, used = time.perf_counter() - start, spent(service) - before
    scored = sum(bool(json.loads(line).get("scores")) for line in output.read_bytes().splitlines())
    print(
        f"{name}: {count:,} pages in {seconds:.1f} s, {count / seconds:.0f} a second; {scored:,} have scores"
    )
    print("  CPU ms a page:", ", ".join(f"{role} {1000 * each / count:.2f}" for role, each in used.items()))


def idle(service, urls):
    """Print the CPU time that projects cost whose feed and webhook have nothing to do."""
    made = []
    for count in (1, len(urls)):
        for url in urls[len(made) : count]:
            made.append(service.project(feeds=[f"{url}/feed"], feeds_every=3600, webhook=f"{url}/hook"))
        for name in made:
            until(lambda name=name: service.call("GET", f"/v1/projects/{name}")["feed_states"][0]["polled"])
        before = spent(service)
        time.sleep(IDLE_SECONDS)
        used = spent(service) - before
        figures = ", ".join(f"{role} {1000 * used[role] / IDLE_SECONDS:.0f}" for role in ROLES)
        print(f"{count} idle projects, CPU ms a second: {figures}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--warc", type=int, default=20_000, help="pages in the WARC file, or 0")
    parser.add_argument("--urls", type=int, default=5000, help="URLs across the 200 hosts, or 0")
    parser.add_argument("--idle", type=int, default=200, help="idle projects, up to 200, or 0")
    options = parser.parse_args()
    rows = read(options.corpora, "wcxb", "test")
    pages = [row["html"].encode(errors="replace") for row in rows]
    training = [
        {"text": row["text"], "labels": row["labels"]} for row in read(options.corpora, "bbc", "train")
    ]
    with tempfile.TemporaryDirectory() as scratch, sites(pages) as urls:
        folder = Path(scratch)
        with Service(folder, CLASSMARK_FETCH_ALLOW="127.0.0.0/24") as service:
            if options.idle:
                idle(service, urls[: options.idle])
                for project in service.client.projects():
                    service.client.delete_project(project.name)
            project = service.project(training, retrain_every=None)
            service.client.assign(project, [{"html": row["html"]} for row in rows[:100]])  # loads the code
            if options.warc:
                write_warc(folder / "crawl.warc.gz", pages, options.warc)
                assign(service, project, "WARC", folder / "crawl.warc.gz", options.warc)
            if options.urls:
                lines = (f"{urls[number % len(urls)]}/{number}\n" for number in range(options.urls))
                (folder / "urls.txt").write_text("".join(lines))
                assign(service, project, "URLs", folder / "urls.txt", options.urls)


if __name__ == "__main__":
    main()
