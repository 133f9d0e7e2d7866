import numpy as np
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from classmark_engine.categories.linear import svm


def test_the_solver_finds_the_same_model_as_scikit_learn(monkeypatch):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-4)
    generator = np.random.default_rng(0)
    features = csr_array(normalize(random_array((300, 200), density=0.05, rng=generator)), dtype=np.float32)
    labels = generator.integers(20, size=300)
    solutions = list(svm.solve(features, np.eye(20, dtype=bool)[labels], np.arange(250), cost=2))
    expected = LinearSVC(C=2, intercept_scaling=0.5, tol=1e-6).fit(features[:250], labels[:250])
    assert np.allclose(np.hstack([weights for _, weights, _ in solutions]), expected.coef_.T, atol=0.01)
    assert np.allclose(np.hstack([biases for _, _, biases in solutions]), expected.intercept_, atol=0.01)
