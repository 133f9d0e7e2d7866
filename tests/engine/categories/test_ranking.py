"""The model for many categories, on made-up documents in which each category has words of its own."""

import copy
import functools
import io
import json
import pickle
import random
import string

import msgspec
import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.metrics import ndcg_score
from sklearn.svm import LinearSVC

from classmark_engine.categories import capacity
from classmark_engine.categories.gate.predictions import VersionPredictions
from classmark_engine.categories.ranking import index, svm, terms
from classmark_engine.categories.review.active_learning import find_label_errors, pick_to_label
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.validation import card, llm_agreement
from classmark_engine.categories.validation.metrics import best_categories, ranking_metrics
from classmark_engine.contract import Dataset, EarlierVersion, EngineError, Rule, TrainingConfig
from classmark_engine.model_file.archive import (
    Manifest,
    ModelFile,
    ModelFileError,
    read_archive,
    write_archive,
)
from classmark_engine.model_file.checks import check_model
from classmark_engine.page import Page
from classmark_engine.text.tokenizer import FEATURE_VERSION
from classmark_engine.trainers import categories as trainer

CATEGORIES, FAMILY = 320, 16


@functools.cache
def word(*key):
    return "".join(random.Random(str(key)).choices(string.ascii_lowercase, k=7))


def label(number, nested=False):
    return f"f{number // FAMILY} > c{number}" if nested else f"c{number}"


def text(numbers, seed, own=3):
    """Words of each category, of its family, and of none."""
    pick = random.Random(str((numbers, seed)))
    words = [word("common", pick.randrange(200)) for _ in range(8)]
    for number in numbers:
        words += [word(number, pick.randrange(6)) for _ in range(own)]
        words += [word("family", number // FAMILY, pick.randrange(6)) for _ in range(3)]
    pick.shuffle(words)
    return " ".join(words)


def corpus(each, seed, *, several=False, nested=False):
    """Texts and labels. One text in five tells only its family."""
    pick, texts, labels = random.Random(seed), [], []
    for row in range(each * CATEGORIES):
        numbers = sorted({row % CATEGORIES, *([pick.randrange(CATEGORIES)] if several and row % 3 else [])})
        texts.append(text(numbers, (seed, row), own=3 * (pick.random() > 0.2)))
        labels.append([label(number, nested) for number in numbers])
    return texts, labels


def dataset(texts, labels, batches=None, **more):
    keys = list(map(str, texts))
    batches = batches or ["first"] * len(texts)
    return Dataset(documents=texts, ids=keys, keys=keys, labels=labels, batches=batches, **more)


def train(texts, labels, **settings):
    return trainer.train(dataset(texts, labels), TrainingConfig(**settings), None)


@functools.cache
def model(several=False, nested=False):
    return train(*corpus(6, 0, several=several, nested=nested))


def scorer_of(trained):
    return CategoryScorer(trained.vectorizer, trained.model)


def test_the_size_of_a_project_chooses_its_model():
    def ranked(documents, categories, described=0, few_shot=False, named=False):
        labels = [[str(row % categories)] for row in range(documents)]
        return capacity.needs_ranker(labels, list(map(str, range(described))), few_shot=few_shot, named=named)

    assert not ranked(3000, 300) and ranked(3000, 301)
    assert not ranked(3000, 301, named=True)
    assert not ranked(1400, 700, 700, few_shot=True) and ranked(1400, 700, 30_000, few_shot=True)
    with pytest.raises(EngineError, match="Clear the settings `method` and `features`"):
        ranked(30_000, 10_000, named=True)
    with pytest.raises(EngineError, match="at most 200,000 categories"):
        ranked(10, 2, 200_001)
    capacity.check_size(1_000_000, 100_000)
    with pytest.raises(EngineError, match="at most 2,000,000 labelled documents"):
        capacity.check_size(2_000_001)


@pytest.mark.parametrize("several", [False, True])
def test_the_card_and_the_scores_tell_how_new_documents_fare(several):
    trained, (texts, labels) = model(several), corpus(2, 1, several=several)
    answers = scorer_of(trained).assign(texts, top=5)
    right = [answer.scores[0]["label"] in truth for answer, truth in zip(answers, labels, strict=True)]
    assert np.mean(right) > 0.75
    assert np.mean([answer.scores[0]["score"] for answer in answers]) == pytest.approx(
        np.mean(right), abs=0.06
    )
    given = [one in truth for answer, truth in zip(answers, labels, strict=True) for one in answer.labels]
    assert np.mean(given) == pytest.approx(trained.report["coverage"][-1]["precision"], abs=0.06)
    assert np.mean(given) > 0.85 and 0.6 < np.mean([answer.sure for answer in answers]) < 0.95
    assert ("ndcg_at_5" in trained.metrics) == several
    assert trained.report["categories"][0]["terms"][0] in {word(0, use) for use in range(6)}


def test_validation_finds_nothing_in_shuffled_labels():
    texts, labels = corpus(6, 0)
    random.Random(0).shuffle(labels)
    trained = train(texts, labels)
    assert trained.metrics["accuracy"] < 0.02
    assert not any(answer.sure for answer in scorer_of(trained).assign(corpus(1, 1)[0]))


@pytest.mark.parametrize("each", [1, 2])
def test_one_or_two_short_texts_a_category_make_a_small_model(each):
    texts = [text([row % 500], row, own=8) for row in range(500 * each)]
    trained = train(texts, [[label(row % 500)] for row in range(len(texts))])
    assert len(pickle.dumps([trained.vectorizer, trained.model, trained.validation])) < 4 << 20
    answers = scorer_of(trained).assign([text([number], "new", own=8) for number in range(500)])
    assert np.mean([one.scores[0]["label"] == label(number) for number, one in enumerate(answers)]) > 0.9


def test_a_document_with_many_labels_finds_them_all_on_its_shortlist():
    def group(row):
        return list(range(row % 16 * 20, row % 16 * 20 + 20))

    trained = train(
        [text(group(row), row) for row in range(160)], [[*map(label, group(row))] for row in range(160)]
    )
    [answer] = scorer_of(trained).assign([text(group(3), "new")], top=20)
    assert {score["label"] for score in answer.scores if score["score"]} == set(map(label, group(3)))


@pytest.mark.parametrize(("documents", "weighs"), [(100, True), (101, False)])
def test_an_n_gram_of_every_document_is_ignored_unless_the_documents_are_few(documents, weighs):
    texts = [f"{word(row // 2)} common" for row in range(documents)]
    block = terms.BLOCKS["grams"]
    stored = terms.fit_terms(texts, block)
    columns = terms.open_vocabulary(stored).columns(block.read(terms.Reading(texts[:1])).keys)
    rare, common = (stored["weights"][columns[texts[0].index(start)]] for start in (word(0), "common"))
    assert rare > 0 and (common > 0) == weighs


def test_the_order_of_the_documents_changes_nothing():
    texts, labels = corpus(6, 0)
    backwards = train(texts[::-1], labels[::-1])
    assert scorer_of(backwards).assign(texts[:50]) == scorer_of(model()).assign(texts[:50])
    assert np.array_equal(backwards.validation["shortlists"][::-1], model().validation["shortlists"])


def test_a_category_without_examples_is_suggested_by_its_name_or_an_alias_but_never_given():
    data = dataset(*corpus(3, 0, several=True), category_aliases={"Apiculture": ["beekeeping"]})
    config = TrainingConfig(categories={"Apiculture": "", "Glass blowing": ""})
    scorer, filler = scorer_of(trainer.train(data, config, None)), text([], 0)
    answers = scorer.assign([f"Beekeeping {filler}", f"{filler} glass blowing"], explain=True)
    assert [answer.scores[0]["label"] for answer in answers] == ["Apiculture", "Glass blowing"]
    assert not any(answer.sure for answer in answers)
    assert [term["term"] for term in answers[0].explanation] == ["Beekeeping"]


def test_answers_have_the_scores_asked_for_and_explain_themselves():
    scorer, clear = scorer_of(model()), text([7], "new", own=6)
    found, empty, foreign = scorer.assign([clear, "", "zzzz qqqq"], top=100, explain=True)
    assert found.labels == ["c7"] and found.explanation[0]["term"] in {word(7, use) for use in range(6)}
    for answer in (found, empty, foreign):
        scores = [score["score"] for score in answer.scores]
        assert len({score["label"] for score in answer.scores}) == 100
        assert scores == sorted(scores, reverse=True) and sum(scores) < 1.001
    assert (empty.reason, foreign.reason) == ("unfamiliar", "unfamiliar")
    [alone] = pickle.loads(pickle.dumps(scorer)).assign([clear], top=100, explain=True)
    assert alone.scores[0]["score"] == pytest.approx(found.scores[0]["score"], abs=1e-5)


@pytest.mark.parametrize("several", [False, True])
def test_doubt_within_a_family_answers_with_the_parent(several):
    trained = model(several, nested=True)
    for own, labels in [(6, lambda n: [label(n, True)]), (0, lambda n: [f"f{n // FAMILY}"])]:
        answers = scorer_of(trained).assign([text([number], "new", own) for number in range(CATEGORIES)])
        assert np.mean([answer.labels == labels(number) for number, answer in enumerate(answers)]) > 0.8
    [level] = trained.report["levels"]
    assert level["metrics"]["accuracy"] >= trained.metrics["accuracy"] and len(level["categories"]) == 20


def test_rules_metadata_and_dates_work_as_with_few_categories():
    texts, labels = corpus(6, 0, nested=True)
    pages = [
        Page(text=one, metadata=json.dumps({"desk": given[0]}))
        for one, given in zip(texts, labels, strict=True)
    ]
    rules = [Rule({"domain": "a.example"}, "f2"), Rule({"domain": "b.example"}, "f9 > c150")]
    data = dataset(pages, labels, dates=list(range(len(pages))))
    scorer = scorer_of(trainer.train(data, TrainingConfig(rules=rules, metadata_features=["desk"]), None))
    both = text([40, 100], "new", own=6)
    branch, leaf, described = scorer.assign(
        [
            Page(text=both, url="https://a.example/"),
            Page(text=both, url="https://b.example/"),
            Page(text=text([40], "new", own=0), metadata=json.dumps({"desk": "f2 > c41"})),
        ]
    )
    assert (branch.rule, branch.labels) == (0, ["f2 > c40"])
    assert all(score["label"].startswith("f2 > ") for score in branch.scores)
    assert (leaf.labels, leaf.scores) == (["f9 > c150"], [{"label": "f9 > c150", "score": 1.0}])
    assert described.scores[0]["label"] == "f2 > c41"


def test_a_rule_s_label_has_a_full_score_when_the_shortlist_lacks_it():
    rules = [Rule({"domain": "a.example"}, "f0 > c0"), Rule({"domain": "b.example"}, "f0")]
    scorer = scorer_of(train(*corpus(2, 0, nested=True), rules=rules))
    answers = scorer.assign([Page(text="?", url=f"https://{host}.example/") for host in "ab"])
    assert [answer.scores for answer in answers] == [[{"label": rule.then, "score": 1.0}] for rule in rules]


def test_the_probabilities_of_one_label_sum_to_one():
    predictions, _ = scorer_of(model()).predict(
        [text([7], "new", own=6), text([7], "new", own=0), "zzzz", ""]
    )
    np.testing.assert_allclose(predictions.probabilities.sum(axis=1), 1, atol=1e-4)
    assert np.array_equal(predictions.chosen.argmax(axis=1), predictions.probabilities.argmax(axis=1))


def test_the_gate_passes_honest_labels_and_names_a_shuffled_batch():
    (texts, labels), (more, honest) = corpus(6, 0), corpus(3, 2)

    def judge(added):
        data = dataset(texts + more, labels + added, ["first"] * len(texts) + ["second"] * len(more))
        candidate = trainer.train(data, TrainingConfig(), None)
        return trainer.gate(candidate, data, iter([EarlierVersion(1, model())]), [])

    assert judge(honest).passed
    rejected = judge(honest[1:] + honest[:1])
    assert (rejected.passed, rejected.batches) == (False, ["second"])


def test_the_gate_names_shuffled_labels_among_rare_categories_whose_scores_are_low():
    def indexed(count, seed):
        """Half the texts have a label that their words tell. All other labels are rare and random."""
        pick = random.Random(seed)
        told = [pick.randrange(1000) for _ in range(count)]
        numbers = [
            {one if pick.random() < 0.5 else pick.randrange(3000), pick.randrange(3000)} for one in told
        ]
        texts = [text([one], (seed, row)) for row, one in enumerate(told)]
        return texts, [sorted(map(label, some)) for some in numbers]

    (texts, labels), (more, honest) = indexed(4000, 0), indexed(1200, 1)
    serving = train(texts, labels)

    def judge(added):
        data = dataset(texts + more, labels + added, ["first"] * len(texts) + ["second"] * len(more))
        candidate = trainer.train(data, TrainingConfig(), None)
        return trainer.gate(candidate, data, iter([EarlierVersion(1, serving)]), [])

    assert judge(honest).passed
    rejected = judge(random.Random(0).sample(honest, len(honest)))
    assert (rejected.passed, rejected.batches) == (False, ["second"])


def test_the_gate_compares_a_ranker_with_the_model_that_the_project_outgrew():
    texts, labels = corpus(6, 0)
    kept = [row for row in range(len(texts)) if row % CATEGORIES < 40]
    small = train([texts[row] for row in kept], [labels[row] for row in kept])
    decision = trainer.gate(model(), dataset(texts, labels), iter([EarlierVersion(1, small)]), [])
    assert "ranker" not in small.model and decision.passed and "on 240 documents" in decision.reason
    assert "With 320 categories, the project now gets the model for many categories." in decision.reason


def test_review_offers_the_doubtful_documents_and_the_wrong_labels():
    clear, vague = ([text([number], "new", own=own) for number in range(0, 300, 10)] for own in (6, 0))
    assert all(row >= len(clear) for row, _ in pick_to_label(scorer_of(model()), clear + vague, 10))
    texts, labels = corpus(6, 0)
    trained = train([text([5], "wrong", own=6), *texts], [["c200"], *labels])
    assert {row: scores[0]["label"] for row, scores in find_label_errors(VersionPredictions.of(trained), 5)}[
        0
    ] == "c5"


def test_review_offers_no_category_off_the_shortlist():
    queue = dict(pick_to_label(scorer_of(model()), ["жук ползёт по траве", text([7], "new")], 2))
    assert queue[0] == [] and queue[1][0]["label"] == "c7"


def test_figures_on_people_s_labels_are_kept_apart_from_an_llm_s():
    trained = model(several=True)
    metrics = llm_agreement.separate(trained, [row < 500 for row in range(6 * CATEGORIES)]).metrics
    assert metrics["ndcg_at_5"] == pytest.approx(trained.metrics["ndcg_at_5"], abs=0.03)
    assert metrics["ndcg_at_5"] != trained.metrics["ndcg_at_5"]


def test_a_card_lists_only_the_largest_categories():
    size, rows = 30_000, np.r_[np.arange(30_000), np.arange(29_000, 30_000)]
    truth, chosen = (
        csr_array((np.ones(len(rows), bool), (np.arange(len(rows)), one))) for one in (rows, rows[::-1])
    )
    outcomes = card.Outcomes(
        truth, chosen, rows[::-1, None], np.ones(len(rows), np.float32), np.ones(size, bool)
    )
    _, report = card.measure(list(map(str, range(size))), outcomes, True, lambda _: [])
    assert [one["label"] for one in report["categories"]] == list(map(str, range(29_000, size)))
    assert report["category_count"] == size and len(msgspec.json.encode(report)) < 300_000


def test_the_metrics_at_five_agree_with_scikit_learn():
    generator = np.random.default_rng(0)
    scores, truth = generator.random((50, 12), np.float32), generator.random((50, 12)) < 0.3
    truth[:, 0] = True
    metrics = ranking_metrics(best_categories(scores), csr_array(truth))
    assert metrics["ndcg_at_5"] == pytest.approx(ndcg_score(truth, scores, k=5))
    hits = (truth & (scores >= np.sort(scores)[:, [-5]])).sum(axis=1)
    assert metrics["precision_at_5"] == pytest.approx(hits.mean() / 5)
    assert metrics["recall_at_5"] == pytest.approx((hits / truth.sum(axis=1)).mean())


def test_a_search_with_budget_enough_finds_the_highest_dot_products_outside_the_fold():
    vectors = random_array((300, 80), density=0.2, format="csr", dtype=np.float32, rng=0)
    folds, exact = np.arange(300, dtype=np.int32) % 3, (vectors @ vectors.T).toarray()
    exact[folds[:, None] == folds] = 0
    found = index.search(index.build_index(vectors), vectors, 5, 10**6, (folds, folds))
    np.testing.assert_allclose(found.scores, -np.sort(-exact)[:, :5], rtol=0.02)
    np.testing.assert_allclose(found.scores, np.take_along_axis(exact, found.items, axis=1), rtol=0.02)


@pytest.mark.parametrize("count", [0, 3, 25, 5000])
@pytest.mark.parametrize("distinct", [2, 40, 10**6])
def test_the_best_scores_are_kept_in_order_however_many_tie(count, distinct):
    scores = (np.random.default_rng(0).integers(-1, distinct, count) / 7).astype(np.float32)
    [best], [best_scores] = index.Matches.none(1, 20)
    index.keep_best(np.arange(count, dtype=np.uint32), scores.copy(), best, best_scores)
    expected = [item for item in np.argsort(-scores, kind="stable")[:20] if scores[item] > 0]
    assert best.tolist() == expected + [index.NO_ITEM] * (20 - len(expected))
    assert best_scores[: len(expected)].tolist() == scores[expected].tolist()


def test_the_linear_models_agree_with_scikit_learn_and_never_see_the_fold_that_they_score():
    vectors = random_array((300, 40), density=0.2, format="csr", dtype=np.float32, rng=0) / np.float32(1.6)
    truth, folds = vectors[:, :4].sum(axis=1) > 0.35, np.arange(300, dtype=np.int32) % svm.FOLDS

    def held_out(labels):
        return svm.fit_linear_models(
            vectors, csr_array(labels[:, None]), np.zeros((300, 1), np.int32), folds, np.ones((300, 1), bool)
        ).held_out[:, 0]

    theirs = (
        LinearSVC()
        .fit(vectors[folds > 0].toarray(), truth[folds > 0])
        .decision_function(vectors[folds == 0].toarray())
    )
    ours, flipped = held_out(truth)[folds == 0], held_out(truth ^ (folds == 0))[folds == 0]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.95
    assert np.corrcoef(ours, flipped)[0, 1] > 0.95


def as_file(trained):
    manifest = Manifest(
        kind="categories",
        feature_version=FEATURE_VERSION,
        formats={},
        settings={},
        categories=[],
        closed=False,
        metrics=trained.metrics,
        report=trained.report,
    )
    write_archive(file := io.BytesIO(), ModelFile(manifest, trained.vectorizer, trained.model))
    return read_archive(file)


def test_a_model_file_gives_the_same_answers_and_is_refused_if_an_index_leads_outside():
    trained, texts = model(several=True), corpus(1, 1)[0]
    contents = as_file(trained)
    check_model(contents, None)
    assert CategoryScorer(*contents[1:]).assign(texts) == scorer_of(trained).assign(texts)
    for path in (
        "documents postings",
        "documents bounds",
        "weights postings",
        "weights steps",
        "label_bounds",
        "labels",
        "names categories",
        "names blocks grams index postings",
    ):
        damaged = copy.deepcopy(contents)
        functools.reduce(dict.__getitem__, path.split(), damaged.model["ranker"])[3] = 10_000_000
        with pytest.raises(ModelFileError, match="out of"):
            check_model(damaged, None)
