"""What an `ok` answer promises, for new models and for those of the first stored layout."""

import copy
import random

import joblib
import numpy as np
import pytest

from classmark_engine.categories.training import train_categories
from classmark_engine.categories.validation.thresholds import fit_label_thresholds
from classmark_engine.contract import TrainingConfig
from classmark_engine.page import Page
from tests.engine.categories.examples import as_labels, best, noisy, scorer_of
from tests.engine.themes import THEMES, texts_on, unrelated

pytestmark = pytest.mark.usefixtures("no_tuning")

NAMES = sorted(THEMES)
EVEN = NAMES * 160


@pytest.fixture(scope="module")
def single():
    return train_categories(noisy(EVEN, 0), as_labels(EVEN))


def tagged(count, seed):
    """Texts with one or two labels each, on which a model is often in doubt."""
    draw = random.Random(seed)
    labels = [draw.sample(NAMES, draw.randint(1, 2)) for _ in range(count)]
    return [" ".join(noisy(given, draw.random())) for given in labels], labels


@pytest.fixture(scope="module")
def several():
    return train_categories(*tagged(1000, 0))


@pytest.fixture(scope="module")
def with_rare():
    themes = ["banking", "cooking"] * 700 + ["space"] * 10
    return train_categories(noisy(themes, 0), as_labels(themes))


def share_right(answers, labels):
    pairs = zip(answers, labels, strict=True)
    return np.mean([label in true for answer, true in pairs for label in answer.labels])


def in_layout_1(trained):
    old = copy.deepcopy(trained)
    for key in ("layout", "multi_label", "min_probability", "prior_ratios"):
        del old.model[key]
    return old


def test_even_the_weakest_ok_answers_are_more_often_right_than_wrong(single):
    answers = scorer_of(single).assign(noisy(EVEN * 4, 1))
    scores = np.array([answer.scores[0]["score"] for answer in answers])
    sure, right = np.array([answer.sure for answer in answers]), np.array(best(answers)) == EVEN * 4
    assert scores.min() < 0.4 and scores[sure].min() > 0.5
    assert right[sure & (scores < 0.65)].mean() > 0.5
    default = single.report["coverage"][-1]
    assert (sure.mean(), right[sure].mean()) == pytest.approx(
        (default["coverage"], default["precision"]), abs=0.05
    )


def test_a_low_precision_does_not_lower_the_floor(single):
    texts, scorer = noisy(EVEN, 1), scorer_of(single)
    assert scorer.assign(texts, precision=0.1) == scorer.assign(texts)


@pytest.mark.parametrize(("top", "count"), [(1, 1), (4, 4), (100, len(NAMES))])
def test_top_sets_the_number_of_scores(single, top, count):
    [answer], [whole] = (scorer_of(single).assign(["rocket orbit"], top=top) for top in (top, 100))
    assert answer.scores == whole.scores[:count] and len(answer.scores) == count


def test_every_given_label_has_a_score_whatever_top_is(several):
    answers = scorer_of(several).assign(tagged(200, 1)[0], top=1)
    assert max(len(answer.labels) for answer in answers) > 1
    for answer in answers:
        assert {score["label"] for score in answer.scores} == {*answer.labels, answer.scores[0]["label"]}


def test_no_label_is_given_merely_for_being_the_best(several):
    strict = copy.deepcopy(several)
    strict.model["heads"][0]["judge"]["calibration"]["thresholds"][:] = 0.9
    answers = scorer_of(strict).assign(tagged(200, 1)[0])
    assert {(answer.sure, answer.scores[0]["score"] >= 0.9) for answer in answers} == {
        (True, True),
        (False, False),
    }


def test_a_threshold_is_never_one_at_which_most_labels_are_wrong():
    scores = np.repeat(np.float32([0.95, 0.35, 0.01]), [20, 300, 680])
    truth = np.zeros((1000, 2), bool)
    truth[:120, 0] = True  # the best F1 is at 0.3, where 120 of 320 are right
    truth[500:600, 1] = True  # never found
    useful, hopeless = fit_label_thresholds(np.column_stack([scores, scores]), truth)
    assert 0.35 < useful < 0.95 and hopeless > 1


def test_precision_counts_each_of_several_labels(several):
    (texts, labels), scorer = tagged(1000, 1), scorer_of(several)
    answers = scorer.assign(texts, precision=0.9)
    assert share_right(scorer.assign(texts), labels) < 0.85 and share_right(answers, labels) > 0.88
    assert 0.3 < np.mean([answer.sure for answer in answers]) == pytest.approx(scorer.coverage(0.9), abs=0.06)


@pytest.mark.parametrize("top", [1, 2])
def test_a_possible_find_of_a_rare_category_is_unsure_and_shown(with_rare, top):
    scorer = scorer_of(with_rare)
    finds = scorer.assign(noisy(["space"] * 200, 1), top=top)
    shown = [one for one in finds if "space" in [score["label"] for score in one.scores] and not one.sure]
    assert len(shown) > 50 and {len(answer.scores) for answer in shown if best([answer]) != ["space"]} == {2}
    others = scorer.assign(noisy(["banking", "cooking"] * 500, 1))
    assert sum(answer.labels == ["space"] for answer in others) <= 2
    assert np.mean([s["score"] for answer in others for s in answer.scores if s["label"] == "space"]) < 0.02


def test_scores_follow_the_live_mix(single):
    live = ["space"] * 800 + NAMES * 40
    collected = noisy(live, 1) + unrelated(300) + noisy(["banking"], 3) * 500
    trained = train_categories(noisy(EVEN, 0), as_labels(EVEN), collected=collected)
    assert trained.report["live_mix"]["shares"]["space"] == pytest.approx(0.8, abs=0.07)
    before, after = (scorer_of(model).assign(noisy(live, 2)) for model in (single, trained))
    accuracy = np.mean(np.array(best(after)) == live)
    assert accuracy > np.mean(np.array(best(before)) == live) + 0.08
    assert np.mean([answer.scores[0]["score"] for answer in after]) == pytest.approx(accuracy, abs=0.06)
    assert share_right(after, as_labels(live)) == pytest.approx(
        trained.report["coverage"][-1]["precision"], abs=0.05
    )
    assert joblib.hash(trained.validation) == joblib.hash(single.validation)


@pytest.mark.parametrize("live", [EVEN, ["space"] * 100], ids=["the same mix", "too few"])
def test_collected_documents_that_show_no_other_mix_change_nothing(single, live):
    trained = train_categories(noisy(EVEN, 0), as_labels(EVEN), collected=noisy(live, 1))
    assert joblib.hash(trained) == joblib.hash(single)


@pytest.mark.parametrize("labels", [list("ab") * 9, [*"aabb", *map(str, range(40))]])
def test_a_handful_of_examples_gives_no_accuracy(labels):
    trained = train_categories(unrelated(len(labels)), as_labels(labels))
    assert trained.metrics == {} and trained.report["calibration"] == []
    assert {one[rate] for one in trained.report["categories"] for rate in ("precision", "recall", "f1")} == {
        None
    }


@pytest.mark.parametrize("method", [None, "naive-bayes"])
def test_the_order_of_documents_changes_nothing(method):
    themes = NAMES * 12
    texts = noisy(themes, 0)
    rows = list(zip(texts, as_labels(themes), strict=True))
    rows += [
        (texts[0], ["space"]),
        (Page(texts[1], url="a"), ["space"]),
        (Page(texts[1], url="b"), ["space"]),
    ]
    config = TrainingConfig(method=method)
    one, other = (train_categories(*zip(*given, strict=True), config) for given in (rows, rows[::-1]))
    assert joblib.hash([one.vectorizer, one.model]) == joblib.hash([other.vectorizer, other.model])
    assert np.array_equal(one.validation["probabilities"], other.validation["probabilities"][::-1])


def test_a_model_of_layout_1_gets_the_floor(single):
    texts = noisy(EVEN, 1)
    answers = scorer_of(in_layout_1(single)).assign(texts)
    assert best(answers) == best(scorer_of(single).assign(texts))
    assert 0.5 < min(answer.scores[0]["score"] for answer in answers if answer.sure) < 0.65


def test_a_model_of_layout_1_counts_each_of_several_labels(several):
    old, (texts, labels) = in_layout_1(several), tagged(500, 1)
    old.model["heads"][0]["judge"]["calibration"]["thresholds"][:] = 0.1
    old.model["coverage"] = [{"threshold": 0.0, "precision": 0.2, "assured": 0.1, "coverage": 1.0}]
    assert share_right(scorer_of(old).assign(texts), labels) > 0.7
    assert share_right(scorer_of(old).assign(texts, precision=0.9), labels) > 0.9


def test_a_model_of_layout_1_no_longer_favours_its_rare_category(with_rare):
    old = in_layout_1(with_rare)
    calibration = old.model["heads"][0]["judge"]["calibration"]
    for key in ("slopes", "offsets"):  # layout 1 kept the favouring curve as its main one
        calibration[key], calibration["rare"][key] = calibration["rare"][key], calibration[key]
    texts = noisy(["banking", "cooking"] * 500, 1)
    answers = scorer_of(old).assign(texts, top=2)
    assert sum(answer.labels == ["space"] for answer in answers) <= 2
    assert sum(not answer.sure and answer.scores[-1]["label"] == "space" for answer in answers) > 2
    finds = texts_on("space", 20)
    upgraded, new = (scorer_of(model).predict(finds)[0].probabilities for model in (old, with_rare))
    assert upgraded == pytest.approx(new, abs=0.02)
