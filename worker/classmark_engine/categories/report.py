"""The report in a categories model's card. Its keys are stored and shown by the API, so they never change."""

from typing import Any, NotRequired, TypedDict

TOP_TERMS = 10
"""How many terms describe a category in the card, or explain an answer."""

LISTED_CATEGORIES = 1000
"""A card lists at most this many categories (the largest ones), and twice as many confusion cells."""


class CategoryFigures(TypedDict):
    """How well one category was predicted in cross-validation, and the terms that mark it."""

    label: str
    support: int
    precision: float | None  # these three are None when the project has too few labels to measure
    recall: float | None
    f1: float | None
    terms: list[str]


class ConfusionCell(TypedDict):
    """A cell of the confusion matrix: how many documents with `label` were predicted as `predicted`."""

    label: str
    predicted: str
    count: int
    documents: NotRequired[list[str]]  # the ids of some of them


class CalibrationBin(TypedDict):
    """The mean confidence and the accuracy of the predictions in one range of confidence."""

    confidence: float
    accuracy: float
    count: int


class CoveragePoint(TypedDict):
    """The precision and coverage of giving only the labels whose probability exceeds a threshold."""

    threshold: float
    precision: float  # the share of given labels that are right
    assured: float  # a lower confidence bound on the precision
    coverage: float  # the share of documents that get a label


class LiveMix(TypedDict):
    """Each category's estimated share of the collected documents. The model uses these as its priors."""

    documents: int
    shares: dict[str, float]


class LevelReport(TypedDict):
    """How well the documents' ancestors at one level of a hierarchy were predicted."""

    level: int  # 1 is the top
    metrics: dict[str, float]
    categories: list[CategoryFigures]


class CategoryReport(TypedDict):
    """Everything in a categories model's card but the headline metrics."""

    categories: list[CategoryFigures]
    category_count: NotRequired[int]  # all that the model scores, listed or not
    confusion: list[ConfusionCell]
    calibration: list[CalibrationBin]
    coverage: list[CoveragePoint]
    live_mix: LiveMix | None
    levels: NotRequired[list[LevelReport]]  # in a hierarchy, those above the deepest
    recipe: dict[str, Any]  # the hyperparameters that the training chose
