"""Connections that end early, and many at once."""

import concurrent.futures
import http.client
import json
import socket

import pytest

from classmark_api.backpressure import THREADS
from tests.servers import ApiOnly, RedisServer

LINE = '{"text": "a"}\n'
UNFINISHED = f"Content-Length: 500\r\n\r\n{LINE}", f"Transfer-Encoding: chunked\r\n\r\ne\r\n{LINE}\r\n"


@pytest.mark.parametrize("rest", [*UNFINISHED, f"{UNFINISHED[1]}zz\r\n"])
def test_a_body_that_is_cut_short_adds_nothing(service, rest):
    assert_refused(service, rest, lambda connection: connection.shutdown(socket.SHUT_WR))


def test_a_body_that_stalls_is_given_up(tmp_path):
    impatient = "from classmark_api import backpressure; backpressure.STALL_SECONDS = 1"
    with (
        RedisServer(tmp_path) as redis,
        ApiOnly.sabotaged(tmp_path, impatient, CLASSMARK_REDIS_URL=redis.url) as service,
    ):
        for rest in UNFINISHED:
            assert_refused(service, rest, lambda _: None)


def assert_refused(service, rest, then):
    project = service.project()
    head = (
        f"POST /v1/projects/{project}/documents HTTP/1.1\r\nHost: here\r\n"
        f"Authorization: Bearer {service.key}\r\nContent-Type: application/x-ndjson\r\n"
    )
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall((head + rest).encode())
        then(connection)
        answer = http.client.HTTPResponse(connection)
        answer.begin()
        assert (answer.status, json.load(answer)["code"]) == (400, "bad_request")
    assert list(service.client.documents(project)) == []


def test_more_busy_clients_than_threads_are_all_served(service):
    served = set()

    def ask_until_all_are_served(client):
        connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=60)
        while len(served) < clients:
            connection.request("GET", "/healthz")
            assert connection.getresponse().read()
            served.add(client)
        connection.close()

    clients = THREADS * len(service.processes("api"))  # one process's worth too many
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        list(pool.map(ask_until_all_are_served, range(clients)))
