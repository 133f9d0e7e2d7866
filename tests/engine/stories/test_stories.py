import random
from collections import Counter

import numpy as np
import pytest

from classmark_engine.encoder.model import choose_encoder
from classmark_engine.page import Page
from classmark_engine.stories import record
from classmark_engine.stories.articles import Submitted, keywords_of
from classmark_engine.stories.embedding_index import EmbeddingIndex
from classmark_engine.stories.tracker import RequestedMerge, StoryTracker
from tests.engine.themes import THEMES, texts_on, texts_on_each, unrelated
from tests.servers import sample

WINDOW = 100
PROFILES = ["fast", pytest.param("accurate", marks=pytest.mark.encoder)]
ARTICLES = texts_on_each(THEMES, 12)


def submitted(texts, now=0, prefix="a", dates=None):
    return [
        Submitted(f"{prefix}{row}", text, float(dates[row] if dates else now))
        for row, text in enumerate(texts)
    ]


def assign(tracker, texts, now=0, prefix="a", dates=None):
    return tracker.assign(submitted(texts, now, prefix, dates), now)[:2]


def stories(tracker, texts, now=0, dates=None):
    return [answer.cluster["id"] for answer in assign(tracker, texts, now, dates=dates)[0]]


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


def test_batches_change_no_story(tracker):
    alone = StoryTracker(WINDOW)
    assert [stories(alone, [text])[0] for text in ARTICLES] == stories(tracker, ARTICLES)


def test_a_record_stays_small_for_long_articles(tracker):
    assert len(assign(tracker, unrelated(10, length=2000))[1]) < 10 * 700


@pytest.mark.parametrize(("length", "kept"), [(12, 64), (64, 128)])
def test_only_long_articles_widen_a_story(tracker, length, kept):
    lead = unrelated(1, seed=1, length=length // 2)[0]
    _, change = assign(tracker, [f"{lead} {rest}" for rest in unrelated(15, length=length // 2)])
    assert [len(story.weights) for story in record.decode(change)[2].stories] == [kept]


@pytest.mark.parametrize(("shared", "count"), [(32, 2), (32, 8), (44, 5)])
def test_cohesion_is_the_norm_of_the_mean_of_a_story_s_articles(tracker, shared, count):
    """Articles that share some words, and no others, have the same cosine in every pair."""
    core = unrelated(1, seed=1, length=shared)[0].split()
    texts = [core + rest.split() for rest in unrelated(count, length=64 - shared)]
    draw = random.Random(0)
    _, change = assign(tracker, [" ".join(draw.sample(words, 64)) for words in texts])
    [story], pair = record.decode(change)[2].stories, shared / 64
    assert story.cohesion == pytest.approx((pair + (1 - pair) / count) ** 0.5, abs=0.04)


def test_a_fresh_project_keeps_articles_on_one_theme_apart():
    texts = [document["text"] for document in sample()]  # twenty separate events on each of five themes
    answers, _ = assign(StoryTracker(WINDOW), texts)
    assert len({answer.cluster["id"] for answer in answers}) >= 35


def test_an_article_sent_again_is_no_copy_of_itself(tracker):
    answers, _, [story], _ = tracker.assign([Submitted(name, ARTICLES[0], 0) for name in "aab"], 0)
    assert story.size == 2
    assert [(answer.cluster["id"], answer.duplicate_of) for answer in answers] == [(1, None)] * 2 + [(1, "a")]


def test_an_article_joins_only_a_story_within_the_window_of_its_date(tracker):
    texts = texts_on("space", 6)
    dates = [1000, 5000, 920, 5090, 830, 700, 3000]  # the last is a copy of the first
    assert stories(tracker, [*texts, texts[0]], 9000, dates) == [1, 2, 1, 2, 1, 3, 4]


def test_stories_of_other_dates_do_not_crowd_out_the_right_one(tracker):
    texts = texts_on("space", 21)
    assert stories(tracker, texts, 10**6, [*range(0, 20_000, 1000), 50])[-1] == 1


def test_formulaic_reports_make_no_large_story_and_no_copies(tracker):
    draw = random.Random(0)
    form = (
        "{} 3RD QTR NET\nShr {} cts vs {} cts Net {} vs {} Revs {} mln vs {} mln Nine mths Shr {} cts Net {}"
    )
    reports = [form.format(name, *draw.sample(range(9999), 8)) for name in unrelated(400, length=3)]
    answers, _ = assign(tracker, reports)
    later = answers[100:]  # the first ones show which words are common
    assert max(Counter(answer.cluster["id"] for answer in later).values()) <= 10
    assert not any(answer.duplicate_of for answer in answers)


def test_texts_without_spaces_are_compared_by_whole_words(tracker):
    texts = ["น้ำท่วมกรุงเทพ ถนนหลายสายปิด", "นักฟุตบอลทีมชาติชนะการแข่งขัน", "ถนนกรุงเทพปิดเพราะน้ำท่วม"]
    answers, _, summaries, _ = tracker.assign(submitted(texts), 0)
    assert [answer.cluster["id"] for answer in answers] == [1, 2, 1]
    assert "ถนน" in summaries[-1].terms


def test_a_text_s_keywords_do_not_depend_on_the_languages_around_it():
    texts = [
        "他在北京的会议上见了李克",
        "",
        "東京で大きな地震がありました。",
        "Der Krieg war lang",
        "ถนนกรุงเทพปิด",
    ]
    for text, together in zip(texts, keywords_of(texts), strict=True):
        [alone] = keywords_of([text])
        assert np.array_equal(alone, together)
        assert bool(len(alone.keys)) == bool(text)


def test_a_story_takes_a_typical_headline_and_shared_terms(tracker):
    headlines = [
        "What a night",
        "Residents shocked",
        "Harbour warehouse blaze destroys boats",
        "Live updates",
    ]
    texts = [
        f"{line}\nharbour {one} warehouse {two} blaze {three} boats"
        for line, (one, two, three) in zip(headlines, map(str.split, unrelated(4, length=3)), strict=True)
    ]
    [story] = tracker.assign(submitted(texts, dates=[5, 2, 9, 7]), 9).stories
    assert (story.name, story.named_by, story.size, story.first, story.last) == (headlines[2], "a2", 4, 2, 9)
    assert set(story.terms[:4]) == {"harbour", "warehouse", "blaze", "boats"}


def splinters():
    """Return two articles with nothing in common, and later ones that show them to be about one event."""
    one, other, *own = unrelated(8, length=20)
    both = [" ".join(random.Random(seed).sample(f"{one} {other}".split(), 40)) for seed in range(6)]
    return [one, other], [f"{text} {more[:20]}" for text, more in zip(both, own, strict=True)]


def test_splinters_merge_under_the_older_id(tracker):
    first, later = splinters()
    _, before = assign(tracker, first)
    answers, change, [story], merges = tracker.assign(submitted(later, prefix="b"), 1)
    assert (merges, story.size) == ([(2, 1)], 8)
    assert {(answer.cluster["id"], *answer.cluster["merged"]) for answer in answers} == {(1, 2)}
    successor = StoryTracker(WINDOW)
    successor.apply(before)
    successor.apply(change)
    [copy], _ = assign(successor, first[1:], 2, "c")
    assert (copy.cluster["id"], copy.duplicate_of) == (1, "a1")


def test_a_splinter_that_nobody_has_heard_of_is_not_announced(tracker):
    first, later = splinters()
    answers, _, _, merges = tracker.assign(submitted(first + later), 0)
    assert not merges
    assert {(answer.cluster["id"], answer.cluster.get("merged")) for answer in answers} == {(1, None)}


@pytest.mark.parametrize("target_time", [0, 90], ids=["closed", "open"])
def test_a_requested_merge_is_made_once(tracker, target_time):
    one, other = unrelated(2, length=30)
    assign(tracker, [one], target_time)
    assign(tracker, [other], 90, "b")
    merge = RequestedMerge(source=2, target=1, name="Older", named_by="a0", articles=2)
    tracker.assign([], 150, [merge])
    [answer], _, [story], _ = tracker.assign(submitted([other], 150, "c"), 150, [merge])
    assert (answer.cluster["id"], answer.cluster["merged"], story.size) == (1, [2], 3)


@pytest.mark.encoder
def test_a_story_crosses_languages():
    texts = [
        "A strong earthquake destroyed hundreds of houses in southern Turkey on Monday.",
        "The central bank raised its interest rate to fight inflation.",
        "Die Zentralbank hat den Leitzins erhöht, um die Inflation zu bekämpfen.",
        "周一，土耳其南部发生强烈地震，数百座房屋被毁。",
        "Le chanteur a annulé sa tournée d'été à cause d'une grippe.",
    ]
    assert stories(StoryTracker(WINDOW, choose_encoder("accurate", "multilingual")), texts) == [1, 2, 2, 1, 3]


@pytest.mark.encoder
def test_stories_go_on_when_the_encoder_changes(tracker):
    found = []
    for text, name in zip(texts_on("space", 4), [None, "english", "multilingual", None], strict=True):
        tracker.encoder = name and choose_encoder("accurate", name)
        found += stories(tracker, [text])
    assert (found, tracker.running_encoder) == ([1] * 4, "multilingual")


def test_a_copy_or_an_edit_that_is_sent_again_counts_once(tracker):
    original, edited = texts_on("space", 2)
    first = tracker.assign([Submitted(name, original, 0) for name in "ab"], 0)
    successor = StoryTracker(WINDOW)
    successor.apply(first.record)
    for one in (tracker, successor):
        answers, _, [story], _ = one.assign([Submitted("b", original, 1), Submitted("a", edited, 1)], 1)
        assert (story.size, answers[0].duplicate_of) == (2, "a")


def test_a_copy_finds_an_original_whose_splinter_nobody_heard_of(tracker):
    first, later = splinters()
    assign(tracker, first + later)
    [copy], _ = assign(tracker, first[1:], 1, "b")
    assert (copy.cluster["id"], copy.duplicate_of) == (1, "a1")


def test_a_large_event_does_not_break_into_splinters(tracker):
    """Its first reports share no words, and every later one is near to all of them."""
    draw, first = random.Random(0), unrelated(6, length=32)
    assign(tracker, unrelated(1000, seed=1) + first)
    core, shared = first[0].split(), " ".join(first).split()
    later = [" ".join(draw.sample(core, 16) + draw.sample(shared, 48)) for _ in range(60)]
    assert len(set(stories(tracker, later)[30:])) <= 3


def test_embeddings_are_searched_in_other_languages_and_within_the_span():
    embeddings = np.random.default_rng(0).integers(-127, 128, (300, 100), np.int8)
    index = EmbeddingIndex()
    for story, embedding in enumerate(embeddings):
        index.put(story, embedding.tobytes(), "en" if story % 2 else "de", (story, story))
    index.discard(0)
    near = (embeddings[299] + 0.7 * embeddings[2]).astype(np.float32)
    assert index.search(near, "fr", (0, 300), 2) == [299, 2]
    assert index.search(near, "en", (0, 300), 1) == index.search(near, "fr", (0, 298), 1) == [2]
