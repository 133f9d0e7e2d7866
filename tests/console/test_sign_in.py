import os
import pty
import re

import httpx
from playwright.sync_api import expect

from classmark_cli.commands import console


def new_key(service, scope, project):
    return service.http.post("/v1/keys", json={"scope": scope, "project": project}).json()


def test_a_link_signs_in_once_and_holds_no_key(visit, service, news):
    link = service.cli("console").stdout.strip()
    first, second = visit(service), visit(service)
    first.page.goto(link)
    first.sees(news)
    assert service.key not in link + first.page.url + service.log.read_text()
    assert "ticket" not in first.page.url + service.log.read_text()
    assert first.page.context.cookies() == []

    second.page.goto(link)
    second.sees("This link has been used")
    second.audit()
    second.expect_refusal(410)


def test_a_ticket_gives_the_key_that_made_it_and_redis_cannot_read_that(service, news):
    secret = new_key(service, "submit", news)["secret"]
    ticket = service.http.post("/v1/tickets", headers={"Authorization": f"Bearer {secret}"}).json()
    (place,) = service.redis.keys("classmark:ticket:*")
    assert ticket["ticket"] not in place
    assert secret.encode() not in service.redis.dump(place)
    assert 0 < service.redis.ttl(place) <= 3600
    assert httpx.post(f"{service.url}/console/sign-in", json=ticket).json() == {"secret": secret}
    assert httpx.post(f"{service.url}/v1/tickets").status_code == 401


def test_a_terminal_is_given_the_link(service, monkeypatch):
    monkeypatch.setenv("CLASSMARK_API_KEY", service.key)
    reader, writer = pty.openpty()
    with os.fdopen(reader) as screen, os.fdopen(writer, "w") as terminal:
        monkeypatch.setattr("sys.stderr", terminal)
        console.announce(service.url)
        ticket = re.search(r"/#ticket=(\w+)", screen.readline())[1]
    assert httpx.post(f"{service.url}/console/sign-in", json={"ticket": ticket}).is_success


def test_only_the_consoles_files_are_served_and_under_its_policy(service):
    policy = httpx.get(service.url).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "require-trusted-types-for" in policy and "unsafe" not in policy
    assert httpx.get(f"{service.url}/console/%2E%2E/app.py").status_code == 404


def test_tabs_share_a_sign_in_and_a_sign_out(admin, service):
    other = admin.page.context.new_page()
    other.goto(f"{service.url}/#/new")
    expect(other.get_by_role("heading", name="New project")).to_be_visible()
    admin.press("Sign out")
    expect(other.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_submit_key_only_sorts_until_it_is_revoked(visit, service, news):
    key, user = new_key(service, "submit", news), visit(service)
    user.sign_in(key["secret"])
    user.sort("Shares fell as the bank cut its profit forecast.")
    expect(user.page.locator(".answer h2")).to_have_text("business")
    expect(user.page.locator("header nav a")).to_have_text(["Try it", "Sort a file"])
    expect(user.button("Correct it")).to_have_count(0)
    user.open(f"projects/{news}/settings")
    user.sees("your key does not reach it")

    service.http.delete(f"/v1/keys/{key['id']}")
    user.open(f"projects/{news}/try")
    user.sees("it may have been revoked")
    user.expect_refusal(401)


def test_a_teach_key_is_offered_nothing_that_it_may_not_do(visit, service, news):
    user = visit(service)
    user.sign_in(new_key(service, "teach", news)["secret"], f"projects/{news}/model?version=1")
    user.sees("Answers that must be right")
    expect(user.button("Set this target")).to_have_count(0)
    expect(user.page.get_by_role("link", name="Settings")).to_have_count(0)
