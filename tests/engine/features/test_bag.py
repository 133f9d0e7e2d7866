"""Counting and weighing terms."""

import re
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from classmark_engine.contract import EngineError
from classmark_engine.features import bag as bag_module
from classmark_engine.features.bag import count_terms
from classmark_engine.features.weightings import importance_factors, learn_factors, weigh
from tests.engine.themes import texts_on_each


def weights(name, rows, truth=None):
    counts = csr_array(np.array(rows, np.float32))
    return weigh(name, counts, learn_factors(name, counts, truth)).toarray()


def terms(*texts, **options):
    return sorted(count_terms(texts, min_documents=1, **options).terms)


def test_plain_weighting():
    found = weights("plain", [[1, 0, 5], [1, 0, 0], [0, 1, 6]])
    assert [found[0, 0], found[2, 1]] == pytest.approx([0.067578, 0.156945], abs=1e-6)


def test_augmented_weighting():
    found = weights("augmented", [[4, 4]] * 80 + [[1, 4]] + [[0, 1]] * 483)
    assert [found[0, 0], found[80, 0]] == pytest.approx([1.942377, 0.625 * 1.942377], abs=1e-6)


def test_importance_factor():
    rows = [[73_364, 100_000]] * 300 + [[1, 1]] * 162 + [[0, 1]] * 102  # an augmented tf of 0.866820
    truth = np.repeat(np.eye(2, dtype=bool), [300, 264], axis=0)
    factors = importance_factors(csr_array(np.array(rows, np.float32)), truth)
    assert factors[:, 0] == pytest.approx([0.174457, np.log(565 / 462)], abs=1e-6)
    assert weights("importance", rows, truth)[300, 0] == pytest.approx(factors[1, 0] / 2)


def test_icf_weighting():
    found = weights("icf", [[1, 1, 2], [0, 1, 1], [0, 0, 1], [0, 0, 0]], np.eye(3, dtype=bool)[[0, 1, 2, 2]])
    assert found[0] == pytest.approx([np.log(3) / 4, np.log(3 / 2) / 4, 0])


def test_tfidf_is_scikit_learns():
    from sklearn.feature_extraction.text import TfidfTransformer

    rows = np.random.default_rng(0).poisson(0.8, (20, 6))
    assert weights("tfidf", rows) == pytest.approx(
        TfidfTransformer(sublinear_tf=True).fit_transform(rows).toarray()
    )


def test_counts_are_exact_across_batches(monkeypatch):
    monkeypatch.setattr(bag_module, "_TEXTS_PER_BATCH", 100)
    texts = ["", "unique", *texts_on_each(["space", "cooking"], 150), ""]
    bag = count_terms(texts, keep_stop_words=True)
    for text, row in zip(texts, bag.counts.toarray(), strict=True):
        expected = Counter(re.findall(r"\w\w+", text.replace("unique", "")))
        assert {bag.terms[column]: row[column] for column in row.nonzero()[0]} == expected
    assert count_terms(texts, keep_stop_words=True, max_terms=3).terms == bag.terms[:3]


def test_stop_words_follow_the_language():
    assert terms("The war was over in 1945, said XXXX.", "ab" * 50) == ["war"]
    assert terms("Der Krieg war schon da, und das Land war leer.") == ["Krieg", "Land", "leer"]
    assert terms("Acme Corp sells anvils", stop_words=["acme CORP"]) == ["anvils", "sells"]


def test_phrases_stop_at_punctuation_stop_words_and_the_end_of_a_text():
    found = terms("credit-card debt, bank of England", "pound", phrases=True)
    assert [term for term in found if not term.isalpha()] == ["card debt", "credit-card"]


@pytest.mark.parametrize(
    ("stems", "text", "spellings"),
    [
        ("porter", "Running running running runs", [["running", "runs"]]),
        (
            "snowball",
            "the universities and the universities of a university",
            [["universities", "university"]],
        ),
        ("snowball", "Die Häuser und die Häuser sind nicht das Haus", [["Häuser", "Haus"]]),
    ],
)
def test_a_stem_is_shown_as_people_spell_it(stems, text, spellings):
    assert count_terms([text], stems=stems, min_documents=1).spell([0]) == spellings


def test_a_language_without_a_stemmer_is_named():
    with pytest.raises(EngineError, match=r"no stemmer for these texts' language \(zh\)"):
        count_terms(["我们的学生在这里，但是他们不在"], stems="snowball")


def test_scripts_without_spaces_have_whole_words():
    assert terms("我们的总统访问巴基斯坦和阿富汗", stop_words=["访问"]) == ["巴基斯坦", "总统", "阿富汗"]
    assert terms("กีฬาโอลิมปิก") == ["กีฬา", "โอลิมปิก"]
