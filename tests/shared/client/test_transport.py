"""The client, behind what may stand between it and the service."""

import pytest

from classmark import ClassmarkError, Client
from tests.worker.sites import HTML, Site, in_turn, self_signed

NO_PROJECTS = 200, {}, b'{"projects": []}'


@pytest.mark.parametrize("status", [502, 503])
def test_a_proxys_own_error_page_is_waited_out(status):
    answers = in_turn((status, HTML, b"<h1>No server is available</h1>"), NO_PROJECTS)
    with Site({"/v1/projects": answers}) as proxy, Client(proxy.url, "key") as client:
        assert client.projects() == []


@pytest.mark.parametrize("scheme", ["https", "HTTPS"])
def test_the_key_goes_to_no_server_whose_certificate_is_not_trusted(tmp_path, scheme):
    with (
        Site({"/v1/projects": NO_PROJECTS}, self_signed(tmp_path / "certificate.pem")) as site,
        Client(site.url.replace("https", scheme), "key") as client,
        pytest.raises(ClassmarkError, match="CERTIFICATE_VERIFY_FAILED"),
    ):
        client.projects()
    assert not site.visits
