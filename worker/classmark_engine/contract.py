"""The types that pass between the engine and the service that trains, stores and serves its models.

The keys of the reports are stored in model cards and shown by the API, so they are never renamed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, NotRequired, Protocol, TypedDict

import msgspec
from typing_extensions import TypeVar

from classmark_engine.page import Content

TRAINING_VERSION = 2
"""Increase it when training improves, so that unchanged documents and settings are trained on again."""

DEFAULT_TOP = 3
"""How many scores an answer has, unless the caller asks for another number."""

FEW_LABELS = 16
"""With fewer labels than this per declared category, `accurate` learns from unlabelled documents too."""

Arrays = dict[str, Any]
"""NumPy arrays and plain Python values only, so that no library upgrade breaks a stored model."""


class EngineError(ValueError):
    """The input cannot be trained on or scored. The message tells the user what is wrong and what to do."""


class Score(TypedDict):
    """A category and its probability for one document."""

    label: str
    score: float
    id: NotRequired[str]  # the category's code or URI in its scheme


class Term(TypedDict):
    """A word or phrase, and how much it counted towards an answer."""

    term: str
    weight: float


class Theme(TypedDict):
    """The broad group that a cluster belongs to."""

    id: int
    name: str


class Membership(TypedDict):
    """The cluster or story that a document belongs to, and how closely."""

    id: int
    name: str
    score: float
    theme: NotRequired[Theme]  # stories have none, nor have models from before there were themes
    merged: NotRequired[list[int]]  # the ids of stories that have become part of this one


Reason = Literal["unfamiliar", "rare_category", "precision", "low_score"]


class Answer(msgspec.Struct, gc=False):
    """What a model says about one document. `sure` becomes the result's status, `ok` or `unsure`."""

    sure: bool
    labels: list[str] | None = None  # empty unless sure
    scores: list[Score] | None = None
    cluster: Membership | None = None
    duplicate_of: str | None = None
    explanation: list[Term] | None = None
    novelty: float = 0.0  # the share of the document's words that training never saw
    rule: int | None = None  # the index of the `Rule` that restricted the answer
    reason: Reason | None = None  # why it is unsure; given with an explanation


class Scorer(Protocol):
    """Answers documents with a stored model.

    It is built as `Scorer(vectorizer, model)` from a `Trained`'s arrays, which may be read-only.
    """

    def assign(
        self,
        documents: Sequence[Content],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = DEFAULT_TOP,
    ) -> list[Answer]: ...


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Restricts the answer to category `then` and its subcategories, if a document meets all conditions."""

    conditions: Mapping[str, str | bool | int | float] = msgspec.field(name="if")
    then: str


class TrainingConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings of a project that decide what a training makes, under the settings' own names."""

    profile: str = "fast"
    encoder: str = "auto"  # or english, multilingual, or a model's name or folder
    method: str | None = None
    features: Sequence[str] = ()
    stop_words: Sequence[str] = ()
    multi_label: bool | None = None
    categories: Mapping[str, str] | None = None  # a description for each label
    rules: Sequence[Rule] = ()
    metadata_features: Sequence[str] = ()
    clusters: int | None = None
    precision: float | None = None  # only for the `coverage` metric: a change of it needs no training


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """The documents that one training reads. The first six fields have one item for each document."""

    documents: Sequence[Content]
    ids: Sequence[str]
    keys: Sequence[str] = ()  # content hashes, by which the gate pairs two versions' predictions
    labels: Sequence[Sequence[str]] = ()
    batches: Sequence[str] = ()
    dates: Sequence[float | None] = ()
    unlabelled: Sequence[Content] = ()  # for a categories model to give pseudo-labels to
    collected: Sequence[Content] = ()  # recent documents of jobs, to estimate category shares in live use
    category_ids: Mapping[str, str] = field(default_factory=dict)  # by label
    category_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # For a clusters model: the serving clusters' documents, known even when that version's files are lost.
    previous_members: Mapping[int, Sequence[str]] | None = None
    first_free_id: int = 1


class ClusterSummary(TypedDict):
    """One cluster, as its model's card describes it."""

    id: int
    name: str
    terms: list[str]
    size: int
    typical: list[str]  # document ids


class ThemeSummary(TypedDict):
    """One theme, as its model's card describes it."""

    id: int
    name: str
    terms: list[str]
    clusters: list[int]


class Split(TypedDict):
    """A cluster of the previous version that became several."""

    id: int
    into: list[int]


class Merger(TypedDict):
    """Clusters of the previous version that became one."""

    ids: list[int]
    into: int


class Changes(TypedDict):
    """What became of the previous version's clusters, by id."""

    appeared: list[int]
    split: list[Split]
    merged: list[Merger]
    faded: list[int]


class Groupings(TypedDict):
    """Other numbers of clusters that suit the documents, and the order in which the clusters would merge."""

    natural: int
    coarser: int | None
    finer: int | None
    merges: list[dict[str, int]]


class ClusterReport(TypedDict):
    """The report in a clusters model's card."""

    clusters: list[ClusterSummary]
    changes: Changes
    groupings: Groupings
    advice: str | None
    themes: NotRequired[list[ThemeSummary]]


Report = TypeVar("Report", bound=Mapping[str, Any], default=Any)


@dataclass(frozen=True)
class Trained(Generic[Report]):
    """The result of a training: everything that is stored as one model version."""

    vectorizer: Arrays
    model: Arrays
    validation: Arrays  # what the gate, the review queue and the next training need; never served
    metrics: dict[str, float]  # the headline figures
    report: Report  # the rest of the card, as JSON values
    libraries: tuple[str, ...] = ()  # the packages whose version can change how it loads or reads a text


class EarlierVersion(NamedTuple):
    """A version that has served, with which the gate compares a new one."""

    version: int
    trained: Trained


class GateDecision(NamedTuple):
    """Whether a new version may serve, and why. A rejection may name suspect uploads and documents."""

    passed: bool
    reason: str
    batches: Sequence[str] = ()  # the uploads that are suspected of bad labels, the worst first
    documents: Sequence[str] = ()  # the ids most at odds with the earlier data


class Trainer(Protocol):
    """Trains and gates one kind of model. Each module of `classmark_engine.trainers` is one."""

    def train(self, dataset: Dataset, config: TrainingConfig, previous: Trained | None) -> Trained:
        """Train a model. `previous` is the serving version, if there is one that can be read."""

    def gate(
        self,
        candidate: Trained,
        dataset: Dataset,
        earlier: Iterator[EarlierVersion],
        changed_settings: Sequence[str],
    ) -> GateDecision:
        """Decide whether `candidate` may serve.

        `earlier` starts with the serving version, and loads each older one only when it is reached.
        `changed_settings` names the settings in which the candidate differs from the serving version.
        """
