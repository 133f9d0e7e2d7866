"""A logistic regression for each category."""

from sklearn.linear_model import LogisticRegression

from classmark_engine.categories.named.feature_matrix import OnFeatures
from classmark_engine.categories.named.method import Lesson
from classmark_engine.categories.named.one_vs_rest import against_rest
from classmark_engine.contract import Arrays


def _learn(lesson: Lesson) -> Arrays:
    return against_rest(
        LogisticRegression(C=20, solver="liblinear", dual=True, tol=0.1, random_state=0), lesson
    )


METHOD = OnFeatures(_learn, ("words",))
