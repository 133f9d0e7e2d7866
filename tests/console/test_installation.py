"""The console on a new installation: on PostgreSQL, with HTTPS sites, and with no way to get an encoder."""

import json

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.servers import Service, sample, until
from tests.worker.outbound.test_feeds import rss
from tests.worker.sites import Site, redirect, self_signed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("installation")


@pytest.fixture(scope="module")
def site(folder):
    with Site(tls=self_signed(folder / "trusted.pem", "IP:127.0.0.1")) as running:
        yield running


@pytest.fixture(scope="module")
def service(folder, site, postgres):
    """Its model hub is `site`, which has no models."""
    variables = {
        "CLASSMARK_DATABASE_URL": postgres.new_database(),
        "CLASSMARK_FETCH_ALLOW": "127.0.0.1",
        "SSL_CERT_FILE": str(folder / "trusted.pem"),
        "HF_ENDPOINT": site.url,
        "HF_HOME": str(folder / "hub"),
    }
    with Service(folder, **variables) as running:
        yield running


def test_a_first_training_without_the_encoder_says_why_and_the_fast_profile_works(admin, service):
    name = service.project(profile="accurate", retrain_every=None)
    service.client.add(name, sample())
    admin.open(f"projects/{name}/")
    admin.press("Train now")
    admin.sees("The training failed")
    admin.sees("could not be downloaded")

    admin.follow("Change the settings")
    admin.page.get_by_label("Profile").first.select_option(label="Fast")
    admin.press("Save settings")
    admin.sees("Settings saved")
    admin.follow("Overview")
    admin.press("Train now")
    admin.sees("is ready")

    service.client.assign(name, ["The coach praised his players after the match"])
    for tab, words in [
        ("Overview", "The coach praised"),
        ("Review", "The coach praised"),
        ("Categories", "5 categories"),
        ("Documents", "101 documents"),
        ("Models", "In use"),
        ("Version 1", "Each category"),
    ]:
        admin.follow(tab)
        admin.sees(words)


def test_a_feed_and_a_webhook_that_are_set_in_the_console_work_over_https(admin, service, site, folder):
    site.routes |= {
        "/old-feed": (301, {"Location": "/feed"}, b""),
        "/feed": rss("first", link="/moved"),
        "/moved": redirect("/page"),
        "/hook": (204, {}, b""),
    }
    name = service.project(kind="stories", feeds_every=1)
    admin.open(f"projects/{name}/settings")
    with Site(tls=self_signed(folder / "unknown.pem", "IP:127.0.0.1")) as stranger:
        admin.fill("Feeds to follow", f"{site.url}/old-feed\n{stranger.url}/feed")
        admin.page.get_by_label("Fetch each entry's whole page").check()
        admin.page.get_by_label("Webhook", exact=True).fill(f"{site.url}/hook")
        admin.press("Save settings", "Show the webhook's secret")
        secret = admin.page.inner_text(".secret")
        admin.press("Close")
        admin.follow("Overview")
        expect(admin.page.locator("tbody tr")).to_contain_text(["Working", "certificate"])
    assert stranger.visits == []

    [call] = until(lambda: site.to("/hook"))
    [result] = Webhook(secret).verify(call.body, dict(call.headers))["results"]
    assert (result["id"], result["final_url"]) == ("first", f"{site.url}/page")

    until(lambda: site.to("/feed")[-1].headers["If-None-Match"])
    site.routes["/feed"] = rss("second", "first", link="/moved")
    until(lambda: len(site.to("/hook")) == 2)
    assert [result["id"] for result in json.loads(site.to("/hook")[1].body)["results"]] == ["second"]
    admin.follow("Stories")
    admin.sees(f"The feed {stranger.url}/feed is failing")
