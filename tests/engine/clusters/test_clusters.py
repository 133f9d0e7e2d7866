import dataclasses
import json
import random
import subprocess
import sys

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classmark_engine.clusters import training
from classmark_engine.clusters.gate import find_regression
from classmark_engine.clusters.groups import largest_first
from classmark_engine.clusters.identity import UNLIKE_ANY, PreviousClusters, assign_ids
from classmark_engine.clusters.naming import cluster_names, theme_names
from classmark_engine.contract import Dataset, EngineError, TrainingConfig
from classmark_engine.page import Page
from classmark_engine.text.distinctive_terms import distinctive_terms
from tests.engine.clustering import FOUR, TEXTS, assign, theme_ids, train
from tests.engine.themes import THEMES, texts_on, texts_on_each, unrelated


@pytest.fixture(scope="module")
def trained():
    return train(TEXTS, 4)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_natural_count_is_found(count):
    themes = list(THEMES)[:count]
    found = train(texts_on_each(themes, 40))
    assert sorted(theme_ids(found, themes)) == list(range(1, count + 1))
    assert found.metrics["clusters"] == count


def test_the_report_describes_each_cluster(trained):
    report = json.loads(json.dumps(trained.report))
    clusters = {cluster["id"]: cluster for cluster in report["clusters"]}
    for place, (theme, id_) in enumerate(zip(FOUR, theme_ids(trained, FOUR), strict=True)):
        cluster, rows = clusters[id_], range(40 * place, 40 * place + 40)
        assert len(cluster["terms"]) == 10 and set(cluster["terms"]) <= set(THEMES[theme].split())
        assert cluster["name"] == ", ".join(cluster["terms"][:3]) and cluster["size"] == 40
        assert len(cluster["typical"]) == 5 and all(int(id_[1:]) in rows for id_ in cluster["typical"])
        assert set(trained.validation["members"][rows]) == {id_}
    assert "`accurate`" in report["advice"]


def test_the_merges_lead_to_one_cluster(trained):
    groupings, left = trained.report["groupings"], {1, 2, 3, 4}
    for merge in groupings["merges"]:
        left.remove(merge["id"])
        assert merge["into"] in left
    assert len(left) == 1 and groupings["coarser"] < groupings["natural"] == 4 < groupings["finer"]


def test_neither_order_nor_copies_change_the_model(trained):
    again = train(TEXTS[::-1] + TEXTS[:1] * 500, 4)
    assert np.array_equal(again.model["centres"], trained.model["centres"])


@pytest.mark.parametrize("method", [None, "ward", "nmf"])
def test_shuffled_documents_give_the_same_model_and_card(method):
    rows = [(f"d{row}", text) for row, text in enumerate(TEXTS * 2)]
    results = []
    for _ in range(2):
        random.Random(0).shuffle(rows)
        ids, texts = zip(*rows, strict=True)
        found = training.train_clusters(Dataset(documents=texts, ids=ids), TrainingConfig(method=method))
        members = dict(zip(ids, found.validation["members"].tolist(), strict=True))
        results.append((joblib.hash([found.vectorizer, found.model]), found.report, found.metrics, members))
    assert results[0] == results[1]


def test_documents_beyond_the_sample_are_members_too(monkeypatch):
    monkeypatch.setattr(training, "_SAMPLE", 80)
    assert [cluster["size"] for cluster in train(TEXTS, 4).report["clusters"]] == [40] * 4


def test_an_answer_is_the_same_alone_as_in_a_batch(trained):
    texts = texts_on_each(FOUR, 5, seed=1)
    assert assign(trained, texts) == [assign(trained, [Page(text=text)])[0] for text in texts]


def test_text_unlike_the_training_is_unsure(trained):
    assert all(answer.sure for answer in assign(trained, texts_on_each(FOUR, 5, seed=1)))
    strange = assign(trained, ["", "?!", "\ud800", *unrelated(3)], explain=True)
    assert all(not answer.sure and answer.novelty == 1 and answer.cluster for answer in strange)
    assert not assign(trained, [f"garlic {unrelated(1)[0]}"])[0].sure


def test_an_explanation_spells_the_telling_words(trained):
    [answer] = assign(trained, ["The Rocket was in ORBIT, they said, with garlic."], explain=True)
    assert {term["term"] for term in answer.explanation} == {"Rocket", "ORBIT"}


@pytest.mark.parametrize("options", [{}, {"method": "nmf"}, {"features": ["stop-words"]}], ids=str)
def test_the_projects_stop_words_name_and_explain_nothing(trained, options):
    unwanted = {term for cluster in trained.report["clusters"] for term in cluster["terms"][:2]}
    found = train(TEXTS, 4, stop_words=[word.upper() for word in unwanted], **options)
    shown = {word for cluster in found.report["clusters"] for word in " ".join(cluster["terms"]).split()}
    shown |= {
        term["term"] for answer in assign(found, TEXTS[::8], explain=True) for term in answer.explanation
    }
    assert len(shown) >= 30 and not shown & unwanted


def test_a_stored_model_serves_from_a_memory_map_without_scikit_learn(trained, tmp_path):
    joblib.dump((trained.vectorizer, trained.model), tmp_path / "model")
    program = f"""
import sys, joblib
from classmark_engine.clusters.scorer import ClusterScorer
[answer] = ClusterScorer(*joblib.load(sys.argv[1], mmap_mode="r")).assign([{TEXTS[0]!r}], explain=True)
print(answer.cluster["id"], "sklearn" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    assert printed.split() == [str(trained.validation["members"][0]), "False"]


@pytest.mark.parametrize(
    ("texts", "count", "reason"),
    [
        ([], None, "at least 4 different documents"),
        (["the same"] * 50, None, "there is 1"),
        (TEXTS[:9], 5, "at least 10 different documents.*ask for fewer"),
        (unrelated(10), 2, "word in common"),
    ],
)
def test_too_little_to_cluster_is_refused(texts, count, reason):
    with pytest.raises(EngineError, match=reason):
        train(texts, count)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ab 中文.\n", max_size=12), min_size=4, max_size=14), st.sampled_from([None, 2, 3]))
def test_any_texts_give_a_model_or_a_reason(texts, count):
    try:
        found = train(texts, count, train([*texts[::-1], "a b", "b a"], count))
    except EngineError:
        return
    json.dumps([found.report, found.metrics], allow_nan=False)
    assert [answer.cluster["id"] for answer in assign(found, texts)] == found.validation["members"].tolist()


@pytest.mark.parametrize("count", [5, None])
@pytest.mark.parametrize("earlier", [TEXTS, []], ids=["kept", "evicted"])
def test_themes_keep_their_ids_and_a_new_one_gets_a_new_id(trained, earlier, count):
    retrained = train(earlier + texts_on_each(THEMES, 40, seed=1), count, trained)
    assert theme_ids(retrained, THEMES) == [*theme_ids(trained, FOUR), 100]
    assert retrained.report["changes"] == {"appeared": [100], "split": [], "merged": [], "faded": []}


def test_a_new_theme_does_not_take_the_id_of_one_that_faded(trained):
    retrained = train(TEXTS[40:] + texts_on("medicine", 40), 4, trained)
    assert theme_ids(retrained, ["medicine"]) == [100]
    assert retrained.report["changes"]["faded"] == theme_ids(trained, FOUR[:1])


def test_splits_and_mergers_are_reported():
    earlier = np.repeat([7, 7, 8, 9], [30, 20, 30, 20])
    groups = np.repeat([0, 1, 2, 2], [30, 20, 30, 20])
    ids, changes = assign_ids(groups, PreviousClusters(earlier, earlier, {7: 50, 8: 30, 9: 20}), 10)
    assert ids == [7, 10, 8]
    assert changes["split"] == [{"id": 7, "into": [7, 10]}]
    assert changes["merged"] == [{"ids": [8, 9], "into": 8}]
    assert not changes["appeared"] and not changes["faded"]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((40, 40), 10), ((41, 40), 10), ((20, 60), 2), ((60, 20), 1), ((40, 20, 20), 10), ((50, 20, 20), 1)],
)
def test_a_merger_keeps_only_the_id_of_a_clear_majority(sizes, expected):
    old = dict(enumerate(sizes, 1))
    earlier = np.repeat(list(old), sizes)
    ids, changes = assign_ids(np.zeros_like(earlier), PreviousClusters(earlier, earlier, old), 10)
    assert ids == [expected]
    assert changes == {
        "appeared": [],
        "split": [],
        "merged": [{"ids": list(old), "into": expected}],
        "faded": [],
    }


def test_fewer_clusters_give_no_theme_the_id_of_another(trained):
    before, after = theme_ids(trained, FOUR), theme_ids(train(TEXTS, 3, trained), FOUR)
    assert after.count(100) == 2 and all(new in (old, 100) for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize(("unsure", "expected"), [((60, 0, 0), [10, 2, 3]), ((60, 60, 60), [1, 2, 3])])
def test_a_cluster_swamped_by_a_new_theme_loses_its_id_but_one_that_grew_does_not(unsure, expected):
    counts = [20, 20, 20, *unsure]
    answers = np.repeat([1, 2, 3, *[UNLIKE_ANY] * 3], counts)
    previous = PreviousClusters(answers.clip(-1), answers, {1: 20, 2: 20, 3: 20})
    assert assign_ids(np.repeat([0, 1, 2] * 2, counts), previous, 10)[0] == expected


def test_ids_pass_on_by_recorded_members_when_the_previous_files_are_lost():
    ids = [f"d{row}" for row in range(len(TEXTS))]
    members = {cluster: ids[40 * place : 40 * place + 40] for place, cluster in enumerate([9, 5, 7, 6])}
    dataset = Dataset(documents=TEXTS, ids=ids, previous_members=members, first_free_id=10)
    assert theme_ids(training.train_clusters(dataset, TrainingConfig(clusters=4)), FOUR) == list(members)


@pytest.mark.parametrize("count", [2, 80])
def test_the_gate_passes_a_chosen_number_of_clusters(trained, count):
    assert find_regression(trained, train(TEXTS, count, trained), TEXTS) is None


@pytest.mark.parametrize("count", [3, 4, 5])
def test_the_gate_rejects_a_flood_whatever_number_was_chosen(trained, count):
    spam = [f"{kind} {text}" for kind in unrelated(count - 1, length=9) for text in unrelated(400, kind, 2)]
    assert "junk" in find_regression(trained, train(TEXTS + spam, count, trained), TEXTS + spam)


def test_the_gate_passes_growth(trained):
    grown = TEXTS + texts_on("medicine", 40)
    assert find_regression(trained, train(grown, 4, trained), grown) is None


def test_the_gate_needs_evidence(trained):
    others = texts_on_each(FOUR, 40, seed=1)
    assert find_regression(trained, train(others, 2), others) is None


def test_terms_are_phrases_as_spelt_and_never_boilerplate():
    verbs = ["said", "won", "ran", "went", "came", "took"]
    city = [f"Then New York {verb} it. Subscribe to our newsletter." for verb in verbs] + ["Mayor"] * 2
    phones = [f"An iPhone {verb} the {verb} iPhones in 2020." for verb in verbs]
    chinese = [f"{first}图书馆{last}" for first, last in zip("看办迎赢谈论", "后前时中里上", strict=True)]
    found = distinctive_terms([city, phones, chinese])
    assert "New York" in found[0][0] and "newsletter" not in found[0][:2]
    assert len(found[1]) == 1 and found[1][0].startswith("iPhone")
    assert found[2][0] == "图书馆"


def test_a_theme_shares_a_name_only_with_its_one_cluster():
    terms = [["oil", "gas", "opec", "shares"], ["cup", "goal", "fans", "match"], ["rain"]]
    clusters = ["Oil, gas, OPEC", "banks", "cup, goal, fans", "rain", "snow"]
    assert theme_names(terms, [1, 2, 3], [0, 0, 1, 2, 2], clusters) == [
        "oil, gas, opec, shares", "cup, goal, fans", "rain (theme 3)",
    ]  # fmt: skip


def test_thai_terms_are_whole_words():
    subjects = ["นักกีฬา", "รัฐบาล"]
    verbs = ["ซ้อม", "เดิน", "พูด", "กิน", "อ่าน", "เขียน"]
    found = distinctive_terms([[f"{verb}{subject}{verb}" for verb in verbs] for subject in subjects])
    assert found == [[subject] for subject in subjects]


def test_names_differ_even_where_terms_do_not():
    assert cluster_names([["tea"], ["tea"], ["jam"], []], [1, 2, 3, 4]) == [
        "tea 1",
        "tea 2",
        "jam",
        "Cluster 4",
    ]


@pytest.mark.encoder
def test_accurate_groups_by_embeddings_and_carries_ids_over(trained):
    accurate = train(TEXTS, 4, trained, "accurate")
    assert theme_ids(accurate, FOUR) == theme_ids(trained, FOUR) and accurate.report["advice"] is None
    [answer] = assign(accurate, ["Bake bread with cheese, herbs plus tomatoes"])
    assert [answer.cluster["id"]] == theme_ids(trained, ["cooking"])

    meaning = accurate.vectorizer["meaning"] | {"encoder": "another"}
    stale = dataclasses.replace(accurate, vectorizer=accurate.vectorizer | {"meaning": meaning})
    with pytest.raises(EngineError, match="different sentence encoder"):
        assign(stale, TEXTS[:1])
    assert theme_ids(train(TEXTS + texts_on("space", 5, 1), 4, stale), FOUR) == theme_ids(trained, FOUR)


def test_clusters_of_one_size_are_ordered_by_their_first_member():
    assert largest_first(np.array([2, 0, 1, 1, 1, 0, 2])).tolist() == [1, 2, 0]
