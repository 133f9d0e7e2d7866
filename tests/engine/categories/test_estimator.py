import doctest
import pickle

import numpy as np
import polars
import pytest
from scipy.sparse import csr_array, csr_matrix
from sklearn.model_selection import cross_val_score

from classmark_engine import Categorizer
from classmark_engine.categories import estimator
from classmark_engine.categories.training import train_categories
from tests.engine.categories.examples import LABELS, TEXTS, scorer_of

MATRIX = np.repeat(np.eye(6, dtype=int)[1:], 30, axis=0)


@pytest.fixture(scope="module")
def model():
    return pickle.loads(pickle.dumps(Categorizer().fit(TEXTS, np.ravel(LABELS))))


def test_the_documented_examples_run():
    failed, attempted = doctest.testmod(estimator)
    assert attempted and not failed


def test_it_is_the_model_of_the_service_and_works_with_scikit_learn(model):
    assert model.scorer_.assign(TEXTS) == scorer_of(train_categories(TEXTS, LABELS)).assign(TEXTS)
    assert (model.classes_[model.predict_proba(TEXTS).argmax(axis=1)] == model.predict(TEXTS)).all()
    assert cross_val_score(Categorizer(), TEXTS, np.repeat([2, 10, 1, 30, 4], 30), cv=2).mean() == 1


@pytest.mark.parametrize("form", [np.array, csr_array, csr_matrix])
def test_a_label_matrix_may_be_dense_or_sparse(form):
    assert (Categorizer().fit(TEXTS, form(MATRIX)).predict(TEXTS) == MATRIX).all()


def test_a_table_is_read_by_its_rows_and_must_have_one_column(model):
    table = polars.DataFrame({"text": TEXTS, "label": np.ravel(LABELS)})
    fitted = Categorizer().fit(table[["text"]], table[["label"]])
    for column in (table[["text"]], table["text"], np.array(TEXTS)[:, None]):
        assert (fitted.predict(column) == model.predict(TEXTS)).all()
    with pytest.raises(ValueError, match="2 columns"):
        model.predict(table)


@pytest.mark.parametrize("documents", ["one text", {"text": TEXTS}, ["text", None], [b"text"]])
def test_what_is_not_documents_is_refused(model, documents):
    with pytest.raises(ValueError, match="list of texts"):
        model.predict(documents)


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (np.linspace(0, 1, 150), "continuous"),
        (MATRIX / 2, "continuous"),
        (MATRIX * np.arange(6), "multiclass-multioutput"),
        (2 * MATRIX - 1, "only 0 and 1"),
    ],
)
def test_what_is_not_labels_is_refused(labels, reason):
    with pytest.raises(ValueError, match=reason):
        Categorizer().fit(TEXTS, labels)
