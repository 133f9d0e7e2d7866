"""A linear support vector machine for each category."""

from sklearn.svm import LinearSVC

from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.categories.named.one_vs_rest import fit_one_vs_rest
from classmark_engine.contract import Arrays


def _fit(data: TrainingData) -> Arrays:
    return fit_one_vs_rest(LinearSVC(dual=True, tol=0.1, max_iter=100, random_state=0), data)


METHOD = FeatureMethod(_fit, ("words",))
