"""The Overview page, while things change under it."""

from datetime import datetime, timedelta, timezone

import pytest
from playwright.sync_api import expect

from tests.worker.sites import Site


@pytest.mark.parametrize("hours", [-11, 0, 14])
def test_the_last_day_began_at_the_readers_midnight(service, news, hours):
    query = {"step": "day", "count": 30, "utc_offset": 60 * hours}
    periods = service.call("GET", f"/v1/projects/{news}/activity", params=query)["periods"]
    start = datetime.fromisoformat(periods[-1]["start"]).astimezone(timezone(timedelta(hours=hours)))
    assert (len(periods), start.hour) == (30, 0)
    assert datetime.now(start.tzinfo) - start < timedelta(hours=25)


def test_it_stays_true_through_a_dialog_a_failing_feed_and_an_outage(visit, service):
    name, admin = service.project(kind="stories"), visit(service, timezone_id="Pacific/Kiritimati")
    service.client.assign(name, ["Chess champion keeps her title"])
    admin.sign_in(service.key, f"projects/{name}/?step=day")
    today = admin.page.evaluate("new Date().toLocaleDateString('en', {month: 'short', day: 'numeric'})")
    expect(admin.page.locator(".stacked").last).to_have_attribute("title", f"{today}\nArticles: 1")

    admin.press("Chess champion")
    admin.sees("Id ")
    admin.press("Close")
    service.client.assign(name, ["Comet passes Mars"])
    admin.sees("Comet passes Mars")
    expect(admin.button("Chess champion")).to_be_focused()

    with Site({"/feed": (200, {}, b"<rss version='2.0'><channel><item><title>Riv")}) as site:
        service.client.put_project(name, feeds=[f"{site.url}/feed"])
        admin.sees("The feed is cut off")

    admin.page.context.set_offline(True)
    admin.sees("This page is out of date. The service does not answer.")
    expect(admin.page.locator("dd.value").first).to_have_text("\N{EN DASH}")
    admin.page.context.set_offline(False)
    expect(admin.page.locator("#outage")).to_be_empty()
    admin.expect_error("ERR_INTERNET_DISCONNECTED")
