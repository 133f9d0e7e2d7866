"""A linear support vector machine for each category."""

from sklearn.svm import LinearSVC

from classmark_engine.categories.named.feature_matrix import OnFeatures
from classmark_engine.categories.named.method import Lesson
from classmark_engine.categories.named.one_vs_rest import against_rest
from classmark_engine.contract import Arrays


def _learn(lesson: Lesson) -> Arrays:
    return against_rest(LinearSVC(dual=True, tol=0.1, max_iter=100, random_state=0), lesson)


METHOD = OnFeatures(_learn, ("words",))
