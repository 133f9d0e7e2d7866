"""Celery and the ledger read one Redis URL alike, with TLS too."""

import subprocess

import kombu.exceptions
import pytest
import redis

from classmark.environment import Environment
from classmark.server import broker
from classmark.server.services import Services
from classmark_cli.service import private_redis
from tests.servers import free_port, missing, until

PASSWORD = "p%40ss%2Fword"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A Redis with a self-signed certificate for `localhost`: its TLS port, and the folder of its files."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    files = "-addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem"
    subprocess.run(
        ["openssl", *certificate.split(), *files.split()], cwd=folder, check=True, capture_output=True
    )
    options = (
        f"--port 0 --bind 127.0.0.1 --tls-port {port} --tls-cert-file certificate.pem --tls-key-file key.pem "
        "--tls-auth-clients no --requirepass p@ss/word --unixsocket socket"
    )
    with subprocess.Popen(
        [private_redis.find_server(), *options.split()], cwd=folder, stdout=subprocess.DEVNULL
    ) as process:
        try:
            until(lambda: (folder / "socket").exists() or process.poll() is not None)
            if process.poll() is not None:
                missing("A Redis with TLS")
            yield port, folder
        finally:
            process.kill()


def receive(services):
    """The task of the next wake-up that Celery finds for the workers."""
    with services.celery.connection_for_read() as connection:
        return (
            services.celery.amqp.queues["worker"](connection.default_channel).get(no_ack=True).headers["task"]
        )


@pytest.mark.parametrize(
    "url",
    [
        "rediss://:{password}@localhost:{port}/2?ssl_ca_certs={folder}/certificate.pem&health_check_interval=5",
        "rediss://127.0.0.1:{port}?password={password}&db=3&ssl_cert_reqs=none&protocol=3&socket_keepalive=1",
    ],
)
def test_a_wake_up_arrives_whatever_options_the_url_has(server, tmp_path, url):
    url = url.format(password=PASSWORD, port=server[0], folder=server[1])
    services = Services(Environment(home=tmp_path, redis_url=url))
    services.wake("assign")
    assert receive(services) == "assign"


@pytest.mark.parametrize(
    "address", ["localhost:{port}", "127.0.0.1:{port}?ssl_ca_certs={folder}/certificate.pem"]
)
def test_a_certificate_that_is_unknown_or_for_another_name_is_refused(server, tmp_path, address):
    url = f"rediss://:{PASSWORD}@" + address.format(port=server[0], folder=server[1])
    services = Services(Environment(home=tmp_path, redis_url=url))
    with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
        broker.has_wake_up(services.ledger, "worker")
    with pytest.raises(kombu.exceptions.OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        receive(services)
