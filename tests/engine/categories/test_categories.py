import collections
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from classmark_engine.categories.capacity import needs_ranker
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.blocks import CountedDocuments
from classmark_engine.categories.linear.learner import Hyperparameters, LinearLearner
from classmark_engine.categories.linear.predictor import LinearPredictor
from classmark_engine.categories.linear.svm import solve
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.training import train_categories
from classmark_engine.categories.validation.folds import FOLDS, assign_folds
from classmark_engine.contract import EngineError
from classmark_engine.page import Page
from tests.engine.categories.examples import LABELS, TEXTS, as_labels, best, noisy, scorer_of, train
from tests.engine.themes import FILLER, THEMES, texts_on, texts_on_each, unrelated

pytestmark = pytest.mark.usefixtures("no_tuning")


@pytest.fixture(scope="module")
def trained():
    return train_categories(TEXTS, LABELS)


@pytest.fixture(scope="module")
def scorer(trained):
    return scorer_of(trained)


def test_new_documents_get_their_category_and_three_scores(scorer):
    answers = scorer.assign(texts_on_each(THEMES, 30, seed=1))
    assert [answer.labels for answer in answers] == LABELS
    for answer in answers:
        scores = [entry["score"] for entry in answer.scores]
        assert len(scores) == 3 and scores == sorted(scores, reverse=True) and 0.5 < sum(scores) <= 1


def test_the_card_describes_out_of_fold_predictions(trained):
    report = json.loads(json.dumps(trained.report, allow_nan=False))
    assert trained.metrics["accuracy"] == trained.metrics["macro_f1"] == 1
    assert report["confusion"] == [{"label": name, "predicted": name, "count": 30} for name in sorted(THEMES)]
    for category in report["categories"]:
        assert category["support"] == 30 and category["terms"][0] in THEMES[category["label"]]
    names, probabilities = trained.validation["categories"], trained.validation["probabilities"]
    assert as_labels(names[column] for column in probabilities.argmax(axis=1)) == LABELS


def test_labels_that_mean_nothing_validate_at_chance():
    texts = unrelated(200) * 2
    trained = train_categories(texts, as_labels("ab" * 200))
    assert trained.metrics["accuracy"] < 0.65
    assert scorer_of(trained).coverage(0.95) is None
    assert not any(answer.sure for answer in scorer_of(trained).assign(texts, precision=0.95))


def test_training_is_deterministic(trained):
    assert joblib.hash(train_categories(TEXTS, LABELS)) == joblib.hash(trained)


def test_a_memory_mapped_model_serves_without_scikit_learn(trained, tmp_path):
    joblib.dump((trained.vectorizer, trained.model), tmp_path / "model")
    program = """if True:
        import sys, joblib
        from classmark_engine.categories.scorer import CategoryScorer
        scorer = CategoryScorer(*joblib.load(sys.argv[1], mmap_mode="r"))
        [answer] = scorer.assign(["rocket orbit"], explain=True)
        print(answer.labels, {"sklearn", "scipy.sparse", "onnxruntime"} & sys.modules.keys())"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    assert output == "['space'] set()\n"


def test_a_document_scores_the_same_alone_in_a_batch_and_on_any_thread(scorer):
    together = scorer.assign(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: scorer.assign([text])[0], TEXTS)) == together


def test_any_string_gets_an_answer_and_nonsense_is_unsure(scorer):
    texts = ["", " ", "\ud800", "\x00", "x" * 2**23, "北" * 2**20, "?!", Page(), *unrelated(20)]
    answers = scorer.assign(texts, explain=True)
    assert [(a.sure, a.labels, a.novelty, len(a.scores)) for a in answers] == [(False, [], 1, 3)] * len(texts)
    assert scorer.assign([]) == []
    assert not scorer.assign([FILLER])[0].sure


def test_explanations_are_spelt_as_in_the_document_and_carry_the_score(scorer):
    text = "The ROCKET and a Telescope, with garlic from the Comet"
    [answer] = scorer.assign([text], explain=True)
    terms = [entry["term"] for entry in answer.explanation]
    assert set(terms[:3]) == {"ROCKET", "Telescope", "Comet"} and len(set(terms)) == len(terms)
    [after] = scorer.assign([text.replace(terms[0], "")])
    assert after.scores[0]["score"] < answer.scores[0]["score"]


def test_an_explanation_does_not_depend_on_the_other_documents_of_its_batch(scorer):
    texts = [
        "",
        "a rocket",
        "x",
        "  -- garlic, Comet",
        "!?",
        "望远镜 and a telescope",
        FILLER,
        "comet comet",
        " ",
    ]
    together = [answer.explanation for answer in scorer.assign(texts, explain=True)]
    assert together == [scorer.assign([text], explain=True)[0].explanation for text in texts]
    assert together[0] == [] and together[1]


def test_scores_are_calibrated_and_a_precision_holds_on_new_documents():
    themes = list(THEMES) * 400
    scorer = scorer_of(train_categories(noisy(themes, 0), as_labels(themes)))
    answers = scorer.assign(noisy(themes, 1), precision=0.95)
    right, sure = np.array(best(answers)) == themes, np.array([answer.sure for answer in answers])
    assert right.mean() < 0.85 and right[sure].mean() > 0.935
    assert np.mean([answer.scores[0]["score"] for answer in answers]) == pytest.approx(right.mean(), abs=0.03)
    assert sure.mean() == pytest.approx(scorer.coverage(0.95), abs=0.05)


def test_with_dates_the_newest_documents_set_the_threshold():
    themes = list(THEMES) * 320
    texts, labels = noisy(themes, 0), as_labels(themes[:1280] + themes[1279:-1])  # the late ones drift
    assert scorer_of(train_categories(texts, labels)).coverage(0.7)
    assert scorer_of(train_categories(texts, labels, dates=list(range(1600)))).coverage(0.7) is None


def test_a_rare_category_that_is_easy_to_find_takes_nothing_from_the_others():
    texts = texts_on("banking", 3000) + texts_on("space", 30)
    scorer = scorer_of(train_categories(texts, as_labels(["banking"] * 3000 + ["space"] * 30)))
    assert set(best(scorer.assign(texts_on("space", 50, seed=1)))) == {"space"}
    assert best(scorer.assign(texts_on("banking", 1000, seed=1))).count("banking") >= 998


@pytest.mark.parametrize("block", ["lead_grams", "short_grams"])
def test_summed_character_ngrams_score_as_separate_ones_do(block):
    truth = np.array(LABELS) == list(THEMES)
    matrices = TermMatrices(Examples(TEXTS, truth, len(TEXTS), multi_label=False))
    learner = LinearLearner(matrices, Hyperparameters({"words": 1.0, block: 2.0}))
    blocks, biases = learner.fit_weights()
    features = learner._features(learner._term_weights(np.ones(len(TEXTS), bool)))
    [(_, weights, _)] = solve(features, truth, np.arange(len(TEXTS)), learner.hyperparameters.cost)
    vocabularies = {name: matrices[name].vocabulary for name in blocks}
    served = LinearPredictor(blocks, biases, vocabularies).raw_scores(CountedDocuments(TEXTS, vocabularies))
    assert served == pytest.approx(features @ weights + biases, abs=0.005)


def test_many_categories_of_one_or_two_examples():
    texts = unrelated(300)
    labels = as_labels(f"c{number % 200}" for number in range(300))
    answers = scorer_of(train_categories(texts, labels)).assign(texts)
    assert as_labels(best(answers)) == labels


def test_several_labels_a_document_are_noticed_and_all_scored():
    generator = random.Random(0)
    labels = [sorted(generator.sample(sorted(THEMES), generator.randint(1, 4))) for _ in range(400)]
    texts = [" ".join(texts_on(theme, 1, seed)[0] for theme in given) for seed, given in enumerate(labels)]
    trained = train_categories(texts[:350], labels[:350])
    answers = scorer_of(trained).assign(texts[350:])
    assert trained.metrics["micro_f1"] > 0.95
    assert sum(sorted(a.labels) == given for a, given in zip(answers, labels[350:], strict=True)) >= 45
    assert all(set(answer.labels) <= {score["label"] for score in answer.scores} for answer in answers)
    single = scorer_of(train(texts, labels, multi_label=False))
    assert {len(answer.labels) for answer in single.assign(texts) if answer.sure} == {1}


def test_a_model_of_pages_reads_their_fields_and_still_answers_bare_texts():
    def pages(seed):
        texts = texts_on_each(["space", "cooking"], 60, seed)
        kinds = ["forum", "shop"] * 60
        return [
            Page(text, url=f"https://example.org/{kind}/{number}", markup=f"og_{kind}")
            for number, (text, kind) in enumerate(zip(texts, kinds, strict=True))
        ]

    labels = [f"{theme} {kind}" for theme in ("space", "cooking") for kind in ["forum", "shop"] * 30]
    scorer = scorer_of(train_categories(pages(0), as_labels(labels)))
    mixed = [document for page in pages(1) for document in (page.text, page)]
    answers = scorer.assign(mixed, explain=True)
    assert best(answers[1::2]) == labels
    assert [label.split()[0] for label in best(answers[::2])] == [label.split()[0] for label in labels]
    assert "forum" in [entry["term"] for entry in answers[1].explanation]


def test_a_model_of_texts_reads_a_title_and_ignores_boilerplate(scorer):
    page = Page(TEXTS[0], rest=THEMES["banking"] * 9, url="https://example.org/loan", markup="og_article")
    assert scorer.assign([page]) == scorer.assign(TEXTS[:1])
    assert best(scorer.assign([Page(FILLER, title="Rocket launch")])) == ["space"]


def test_copies_and_replies_share_a_fold_whatever_the_order():
    originals = unrelated(200, length=120)
    texts = originals + [f"{new} > {old}" for new, old in zip(unrelated(200, seed=1), originals, strict=True)]
    folds = assign_folds(texts, np.zeros(400, int))
    assert (folds[:200] == folds[200:]).all() and len(set(folds)) == FOLDS
    assert (assign_folds(texts[::-1], np.zeros(400, int)) == folds[::-1]).all()
    assert (assign_folds(texts + unrelated(50, seed=2), np.zeros(450, int))[:400] == folds).all()


def test_a_small_category_is_spread_over_the_folds():
    folds = assign_folds(unrelated(10), np.zeros(10, int))
    assert set(collections.Counter(folds).values()) == {2}


@pytest.mark.parametrize(
    ("texts", "labels", "options", "reason"),
    [
        (["a", "b"], [["x"], ["x"]], {}, "two categories"),
        ([], [], {"categories": {"x": "one", "y": "two"}}, "`accurate`"),
        (["a", "b"], [["x"], []], {}, "list of labels"),
        (["...", ""], [["x"], ["y"]], {}, "no words"),
        (["a", "b"], [["x"], ["y"]], {"profile": "best"}, "fast or accurate"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_a_reason(texts, labels, options, reason):
    with pytest.raises(EngineError, match=reason):
        train(texts, labels, **options)


@pytest.mark.parametrize(("entry", "word"), [("acme ltd", "ACME"), ("Ёлка", "ёлка"), ("华为", "华为")])
def test_stop_words_are_neither_learnt_nor_read(entry, word, scorer):
    marked = [
        f"{word} {text}" if labels == LABELS[0] else text for text, labels in zip(TEXTS, LABELS, strict=True)
    ]
    ignoring = scorer_of(train(marked, LABELS, stop_words=[entry]))
    given = [word, f"{word} {word} {TEXTS[-1]}", Page(title=word, text=f"{word} {TEXTS[0]} \ud800")]
    plain = ["", TEXTS[-1], f"{TEXTS[0]} ?"]
    assert ignoring.assign(given, explain=True) == scorer.assign(plain, explain=True)


def test_a_wrong_label_column_is_refused_before_it_fills_memory():
    with pytest.raises(EngineError, match="wrong column"):
        train_categories(["text"] * 6000, [[str(row)] for row in range(6000)])


def test_many_honest_categories_are_not_refused():
    assert needs_ranker([[str(row % 1000)] for row in range(100_000)], [], few_shot=False, named=False)
    assert needs_ranker([["common", str(row)] for row in range(6000)], [], few_shot=False, named=False)
    assert needs_ranker(
        [[str(row)] for row in range(6000)], list(map(str, range(6000))), few_shot=False, named=False
    )
