"""The README and the walk-throughs, followed to the letter."""

import csv
import gzip
import json
import subprocess
import sys

import openpyxl
import pytest

from tests.manual.pages import ROOT, Reader, blocks
from tests.servers import free_port, sample, until
from tests.worker.sites import HTML, Site

MATCH = "The team won the final with a late goal, and the coach said that the players had a great match."
SHARES = "Shares in the company rose after its profit beat the forecast, and investors expect more sales."


def page(text):
    return f"<html><body><article><p>{text}</p></article></body></html>".encode()


def write_table(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def column(path, name):
    with path.open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture
def site():
    """Stands for example.org: two articles, and a feed that links to them."""
    with Site({"/articles/1": (200, HTML, page(MATCH)), "/articles/2": (200, HTML, page(SHARES))}) as site:
        items = "".join(f"<item><link>{site.url}/articles/{number}</link></item>" for number in (1, 2))
        site.routes["/rss.xml"] = 200, {}, f'<rss version="2.0"><channel>{items}</channel></rss>'.encode()
        yield site


def test_the_readme(service, tmp_path):
    write_table(
        tmp_path / "tickets.csv", [("text", "category"), *((d["text"], *d["labels"]) for d in sample())]
    )
    write_table(tmp_path / "new.xlsx", [["text"], [MATCH]])
    with Reader("README.md", service, tmp_path) as reader:
        reader.follow("Your own data")
        assert column(tmp_path / "out.csv", "result_labels") == ["sport"]
        printed = "".join(reader.leave_running("From a program")(2))
        assert printed.count('"id":"t1"') == 2  # in the answer, and on the stream


def test_the_news_monitor(service, tmp_path, site):
    (tmp_path / "cli").symlink_to(ROOT / "cli")
    port = free_port()
    addresses = {"--port 5000": f"--port {port}", ":5000/": f":{port}/", "https://example.org": site.url}
    with Reader("docs/guide/news-monitor.md", service, tmp_path, addresses) as reader:
        reader.follow("Learn your sections")
        received = reader.leave_running("Receive articles and alerts")
        reader.follow("Connect the feeds")
        expected = {f"ok ['sport'] {site.url}/articles/1", f"ok ['business'] {site.url}/articles/2"}
        # Flask prints lines of its own.
        until(lambda: expected <= {line.partition(" story ")[0] for line in received(2)})
        listed = reader.follow("See what is growing")
        assert listed.count("The team won") == listed.count("Shares in the company") == 2
        assert "sport" in listed
        assert "The final" in reader.follow("Correct the stories")
        until(lambda: "stories [2] are now 1" in received(2))


def test_the_crawler(service, tmp_path, site):
    for document in sample():
        folder = tmp_path.joinpath("examples", *document["labels"])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{document['id']}.html").write_bytes(page(document["text"]))
    answer = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page(SHARES)
    head = (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {site.url}/archived\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(answer)}\r\n\r\n"
    )
    (tmp_path / "crawl.warc.gz").write_bytes(gzip.compress(head.encode() + answer + b"\r\n\r\n"))
    (tmp_path / "urls.txt").write_text(f"{site.url}/articles/1\n{site.url}/gone\n")

    with Reader("docs/guide/crawler.md", service, tmp_path, {"https://example.org": site.url}) as reader:
        reader.follow("Train on your categories")
        consumed = reader.leave_running("Start a consumer")
        reader.follow("Send files")
        reader.follow("Send from your crawler")
        failed, *answered = sorted(line.replace(site.url, "") for line in consumed(5))
        assert failed.startswith("error {'code': 'http_status'") and failed.endswith("/gone")
        assert answered == [
            "ok ['business'] /archived",
            "ok ['business'] /articles/2",
            "ok ['sport'] /articles/1",
            "ok ['sport'] /articles/1",
        ]
        assert json.loads((tmp_path / "crawl.jsonl").read_text())["labels"] == ["business"]
        assert '"name":"indexer"' in reader.follow("When the crawl is faster than the rest")


def test_the_support_desk(service, tmp_path):
    closed = [
        (d["id"], *d["text"].split(". ", 1), d["labels"][0].replace("business", "Billing")) for d in sample()
    ]
    header = "Ticket ID", "Subject", "Description"
    write_table(tmp_path / "tickets.xlsx", [(*header, "Queue"), *closed])
    write_table(
        tmp_path / "today.csv", [header, (1, "Profit", SHARES), (2, "Qzx", "vbnk wrtp ghjk zzkq plmw")]
    )
    write_table(tmp_path / "corrections.csv", [("Ticket ID", "Queue"), (2, "technology")])

    with Reader("docs/guide/support-desk.md", service, tmp_path) as reader:
        assert "At a precision of 90.0%" in reader.follow("Train on an export")
        reader.follow("Try it on today's tickets")
        assert column(tmp_path / "sorted.csv", "result_status") == ["ok", "unsure"]
        reader.follow("Submit tickets as they arrive")
        routed = dict(line.split() for line in reader.leave_running("Route them")(3))
        assert routed.keys() == {"1", "2", "2001"} and (routed["1"], routed["2"]) == ("Billing", "Triage")

        reader.follow("Send corrections")
        assert "support now serves version 2" in reader.follow("Retrain")
        corrected = service.client.documents("support", id=["2", "2001"])
        assert {document.id: document.labels for document in corrected} == {
            "2": ["technology"],
            "2001": ["Billing"],
        }


def test_the_python_page(service):
    client, engine = (
        subprocess.check_output([sys.executable, "-c", code], env=service.variables, text=True)
        for code in blocks((ROOT / "docs" / "reference" / "python.md").read_text(), "python")
    )
    assert client.split()[::2] == ["promoted", "shipping"]
    assert "weather" in engine


def test_the_extraction_page(capsys):
    [code] = blocks((ROOT / "docs" / "internals" / "extraction.md").read_text(), "python")
    exec(code, {})
    assert capsys.readouterr().out == code.rpartition("# ")[2]
