import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer

from classmark_engine.text import idf

COUNTS = csr_array(np.array([[2, 1, 0], [1, 0, 0], [5, 0, 0]], np.float32))
FREQUENCY = idf.column_document_frequency(COUNTS)


def test_a_term_of_every_document_weighs_nothing_in_plain_idf_only():
    assert FREQUENCY.tolist() == [3, 1, 0]
    assert idf.plain_idf(3, FREQUENCY) == pytest.approx(np.log([1, 3, 3]))
    assert idf.column_idf(COUNTS) == pytest.approx(np.log([4 / 3, 4, 4]))


def test_smooth_idf_is_scikit_learns():
    assert idf.smooth_idf(3, FREQUENCY) == pytest.approx(TfidfTransformer().fit(COUNTS).idf_)


def test_the_compiled_idf_is_the_plain_one():
    assert [idf.term_idf(3, count) for count in FREQUENCY] == pytest.approx(idf.plain_idf(3, FREQUENCY))
