"""Sends load to a service on this machine, and measures its throughput and CPU time."""

import collections
import concurrent.futures
import contextlib
import functools
import http.client
import json
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

import redis

from tests.servers import until


class Endpoint(NamedTuple):
    """The route of a service that takes documents.

    Its results come either on a Redis stream, or in its replies, from which `labels` reads them.
    """

    port: int
    path: str
    key: str = ""
    results_redis: redis.Redis | None = None
    stream: str = ""
    labels: Callable[[bytes], list[str]] | None = None
    id_field: str = "id"
    max_documents: int = 256  # documents in a request

    @classmethod
    def of(cls, service, project):
        """Return the endpoint of a classmark project."""
        path, stream = f"/v1/projects/{project}/jobs", f"classmark:results:{project}"
        return cls(service.port, path, service.key, service.redis, stream)

    def bodies(self, rows, count, size):
        """Return request bodies of `size` documents. Each text is made unique, so that no cache can help."""
        tag, field, size = (
            secrets.token_hex(3),
            "text" if "text" in rows[0] else "html",
            min(size, self.max_documents),
        )
        documents = [
            {self.id_field: f"{secrets.token_hex(8)}-{n}", field: f"{rows[n % len(rows)][field]} {tag}x{n}"}
            for n in range(count)
        ]
        return [json.dumps({"documents": documents[n : n + size]}).encode() for n in range(0, count, size)]

    def post(self, bodies, query="", reconnecting=False):
        """Send the requests in turn, and return the seconds and the reply of each."""
        headers, replies = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}, []
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            for body in bodies:
                start = time.perf_counter()
                connection.request("POST", self.path + query, body, headers)
                answer = connection.getresponse()
                content = answer.read()
                if answer.status >= 300:
                    raise RuntimeError(content)
                replies.append((time.perf_counter() - start, content))
                if reconnecting:
                    connection.close()
        return replies

    def rate(self, rows, count, size, clients):
        """Return documents a second, from the first request to the last result."""
        prepared, before = (
            self.bodies(rows, count, size),
            self.results_redis and self.results_redis.xlen(self.stream),
        )
        # A few lasting connections may all reach one process, which halves a peer that scores in its route.
        post = functools.partial(self.post, reconnecting=size > 1)
        start = time.perf_counter()
        with concurrent.futures.ThreadPoolExecutor(clients) as pool:
            list(pool.map(post, [prepared[n::clients] for n in range(clients)]))
        while self.results_redis and self.results_redis.xlen(self.stream) < before + count:
            assert time.perf_counter() < start + 600, "results are missing"
            time.sleep(0.005)
        return count / (time.perf_counter() - start)

    def accuracy(self, rows):
        """Return the share of the rows whose best guess is one of their labels."""
        if self.labels:
            replies = self.post(self.bodies(rows, len(rows), self.max_documents))
            found = enumerate(label for _, content in replies for label in self.labels(content))
        else:
            self.rate(rows, len(rows), self.max_documents, 4)
            entries = self.results_redis.xrevrange(self.stream, count=len(rows))
            results = (json.loads(fields["result"]) for _, fields in entries)
            found = ((int(result["id"].split("-")[1]), result["scores"][0]["label"]) for result in results)
        return sum(label in rows[number]["labels"] for number, label in found) / len(rows)

    def await_start(self):
        def answers():
            with contextlib.suppress(ConnectionError):
                return self.post(self.bodies([{"text": "Is anybody there?"}], 1, 1))

        until(answers, 120)


def cpu_seconds(roles):
    """Return each role's CPU time so far, including that of its living and ended children."""
    seconds = collections.Counter()
    for role, root in roles.items():
        for process in [root, *root.children(recursive=True)]:
            seconds[role] += sum(process.cpu_times()[:4])
    return seconds
