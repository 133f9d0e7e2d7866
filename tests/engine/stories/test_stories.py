import random

import pytest

from classmark_engine.encoder.model import choose_encoder
from classmark_engine.page import Page
from classmark_engine.stories import record
from classmark_engine.stories.tracker import StoryTracker
from tests.engine.themes import THEMES, texts_on, texts_on_each, unrelated
from tests.servers import sample

WINDOW = 100
PROFILES = ["fast", pytest.param("accurate", marks=pytest.mark.encoder)]
ARTICLES = texts_on_each(THEMES, 12)


def assign(tracker, texts, now=0, prefix="a"):
    return tracker.assign(texts, [f"{prefix}{row}" for row in range(len(texts))], now)


def stories(tracker, texts, now=0):
    return [answer.cluster["id"] for answer in assign(tracker, texts, now)[0]]


@pytest.fixture
def tracker():
    return StoryTracker(WINDOW)


@pytest.mark.parametrize("profile", PROFILES)
def test_each_event_makes_one_story(profile):
    found = stories(StoryTracker(WINDOW, choose_encoder(profile)), ARTICLES)
    assert found == [story for story in range(1, 6) for _ in range(12)]


def test_stop_words_in_common_make_no_story(tracker):
    texts = [f"{'it was the one that they said he had ' * 20} {text}" for text in unrelated(20, length=5)]
    assert len(set(stories(tracker, texts))) == 20


def test_a_footer_does_not_draw_every_article_into_one_story(tracker):
    footer = "Subscribe to the Daily Gazette newsletter for headlines"
    found = stories(tracker, [f"{text} {footer}" for text in unrelated(100, length=20)])
    assert len(set(found[50:])) == 50


def test_a_story_is_named_by_its_first_headline(tracker):
    documents = [Page(title="Comet  sighted", text=ARTICLES[0]), ARTICLES[1], "\n" + "long " * 99]
    answers, _ = assign(tracker, documents)
    assert [answer.cluster["name"] for answer in answers] == ["Comet sighted"] * 2 + ["long " * 15 + "long…"]


def test_near_copies_name_their_original(tracker):
    originals = unrelated(20, length=200)
    first, _ = assign(tracker, originals)
    copies, _ = assign(tracker, [f"OSLO (Wire) - {text} All rights reserved." for text in originals], 1, "b")
    assert [copy.duplicate_of for copy in copies] == [f"a{row}" for row in range(20)]
    assert [copy.cluster["id"] for copy in copies] == [answer.cluster["id"] for answer in first]
    assert not any(answer.duplicate_of for answer in first + assign(tracker, ARTICLES, 2)[0])


def test_texts_without_words_are_unsure_and_no_copies(tracker):
    answers, _ = assign(tracker, ["?!", "?!", "", "\ud800"])
    assert not any(answer.sure or answer.duplicate_of for answer in answers)


def test_a_story_lives_while_articles_keep_coming(tracker):
    texts = texts_on("space", 4)
    assert [stories(tracker, [text], now)[0] for text, now in zip(texts, [0, 90, 180, 290], strict=True)] == [
        1, 1, 1, 2,
    ]  # fmt: skip
    assert assign(tracker, texts[:1], 291)[0][0].duplicate_of is None


def test_the_newest_record_alone_keeps_ids_from_being_reused(tracker):
    assign(tracker, ARTICLES)
    _, newest = assign(tracker, ARTICLES[:1], 1)
    successor = StoryTracker(WINDOW)
    successor.apply(newest)
    assert stories(successor, ARTICLES[:1], 1000) == [6]


def test_a_record_of_a_later_version_keeps_only_the_count(tracker, monkeypatch):
    _, old = assign(StoryTracker(WINDOW), ARTICLES)
    monkeypatch.setattr(record, "_VERSION", 0)
    tracker.apply(old)
    assert stories(tracker, ARTICLES[:1]) == [6]


@pytest.mark.parametrize("profile", PROFILES)
def test_the_records_of_the_window_rebuild_the_state_exactly(profile):
    texts = ARTICLES + ARTICLES[::5] + unrelated(30, length=8)
    random.Random(0).shuffle(texts)
    running, log = StoryTracker(WINDOW, choose_encoder(profile)), []
    for first in range(0, len(texts), 8):
        now, batch = first * 4, texts[first : first + 8]
        rebuilt = StoryTracker(WINDOW, choose_encoder(profile))
        for time, change in log:
            if time >= now - WINDOW:
                rebuilt.apply(change)
        answers, change = assign(running, batch, now, f"{first}.")
        assert assign(rebuilt, batch, now, f"{first}.") == (answers, change)
        log.append((now, change))


def test_batches_change_no_answer(tracker):
    alone = StoryTracker(WINDOW)
    assert [alone.assign([text], ["a"], 0)[0][0] for text in ARTICLES] == assign(tracker, ARTICLES)[0]


def test_a_record_stays_small_for_long_articles(tracker):
    assert len(assign(tracker, unrelated(10, length=2000))[1]) < 10 * 600


def test_a_fresh_project_keeps_articles_on_one_theme_apart():
    texts = [document["text"] for document in sample()]  # twenty separate events on each of five themes
    answers, _ = StoryTracker(100).assign(texts, list(map(str, range(len(texts)))), 0)
    assert len({answer.cluster["id"] for answer in answers}) >= 35


def test_an_article_sent_again_is_no_copy_of_itself(tracker):
    answers, _ = tracker.assign(ARTICLES[:1] * 3, ["a", "a", "b"], 0)
    assert [(answer.cluster["id"], answer.duplicate_of) for answer in answers] == [(1, None)] * 2 + [(1, "a")]
