"""Projects: the kinds of project, their settings, and how the API shows one."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from classmark import limits
from classmark.messages.base import Label, Name, Names, Reply, Request, Seconds, matching, sorted_names
from classmark.messages.categories import LabelPath
from classmark.messages.llm import LlmSettings, LlmState

Kind = Literal["categories", "clusters", "stories"]
Profile = Literal["fast", "accurate"]
Url = Annotated[
    str,
    matching(r"https?://[^\s/]\S*", "a web address that starts with https:// or http:// and has no spaces"),
    Meta(max_length=2000),
]
MetadataKey = Annotated[str, Meta(min_length=1, max_length=200)]
DAY = 86_400


class Capabilities(Reply, frozen=True, kw_only=True):
    """What a kind of project can do."""

    trains: Annotated[bool, Meta(description="It has trainings and model versions.")] = False
    uses_labels: Annotated[bool, Meta(description="It learns from labels, and answers with them.")] = False
    has_clusters: Annotated[bool, Meta(description="Its versions have clusters that can be named.")] = False
    tracks_stories: Annotated[bool, Meta(description="Its jobs join articles into stories.")] = False


KINDS: dict[Kind, Capabilities] = {
    "categories": Capabilities(trains=True, uses_labels=True),
    "clusters": Capabilities(trains=True, has_clusters=True),
    "stories": Capabilities(tracks_stories=True),
}


class SettingRules(NamedTuple):
    """How the service treats one setting."""

    needs: str | None = None  # the capability without which it must be left unset
    # None if trainings ignore the setting. Otherwise the engine's `TrainingConfig` has a field of the same
    # name. A rollback restores the "model" settings of the chosen version, and leaves the "data" settings as
    # they are.
    training: Literal["model", "data"] | None = None


def _about(description: str, **rules: Any) -> Meta:
    return Meta(description=description, extra={"rules": SettingRules(**rules)})


class Rule(Request, frozen=True):
    """Confines the answer for the documents that meet all its conditions to one category and those below."""

    conditions: Annotated[
        dict[MetadataKey, Annotated[str, Meta(pattern=r"\S", max_length=1000)] | bool | int | float],
        Meta(min_length=1, max_length=20, description="`domain`, `phrase` or `metadata.KEY`."),
    ] = msgspec.field(name="if")
    then: LabelPath

    def __post_init__(self) -> None:
        for name, value in self.conditions.items():
            if not re.fullmatch(r"domain|phrase|metadata\..+", name):
                raise ValueError(f"`{name}` is no condition. They are domain, phrase and metadata.KEY")
            if name in ("domain", "phrase") and not isinstance(value, str):
                raise ValueError(f"A rule's `{name}` must be text")
            if name == "domain" and not re.fullmatch(r"(?!\.)[^\s/:*@?#,]+", str(value)):
                raise ValueError(f"{value!r} is no domain. Write it as example.org; subdomains are included")


class Settings(Request, frozen=True, kw_only=True):
    """A project's settings. Durations are in seconds."""

    kind: Annotated[Kind, _about("What the project sorts documents into. It cannot be changed.")] = (
        "categories"
    )
    profile: Annotated[
        Profile,
        _about("`accurate` adds a sentence encoder. A stories project cannot change it.", training="model"),
    ] = "fast"
    encoder: Annotated[
        Annotated[str, matching(r"[^\x00-\x1f]+", "a name or a folder, on one line"), Meta(max_length=500)],
        _about(
            "The sentence encoder of the `accurate` profile: `auto`, `english`, `multilingual`, or the name "
            "or folder of a sentence-transformers model that the server allows.",
            training="model",
        ),
    ] = "auto"
    method: Annotated[
        Name | None,
        _about(
            "A method that `classmark methods` lists; null is the default one.",
            needs="trains",
            training="model",
        ),
    ] = None
    features: Annotated[
        Name | Names | None,
        _about("What the method reads; null is its own choice.", needs="trains", training="model"),
    ] = None
    stop_words: Annotated[
        list[Label],
        Meta(max_length=10_000),
        _about("Words of your own to ignore.", needs="trains", training="model"),
    ] = []
    categories: Annotated[
        Annotated[dict[LabelPath, str], Meta(max_length=10_000)] | None,
        _about(
            "`{name: description}`. With it, an `accurate` project can start without labels.",
            needs="uses_labels",
            training="data",
        ),
    ] = None
    multi_label: Annotated[
        bool | None,
        _about(
            "Whether an answer may have several labels; null means yes if over 2% of examples do.",
            needs="uses_labels",
            training="data",
        ),
    ] = None
    rules: Annotated[
        list[Rule],
        Meta(max_length=1000),
        _about(
            "The first rule that holds for a document confines its answer, from the next training on.",
            needs="uses_labels",
            training="model",
        ),
    ] = []
    metadata_features: Annotated[
        list[MetadataKey],
        Meta(max_length=50),
        _about(
            "The keys of a document's metadata that the model reads.", needs="uses_labels", training="model"
        ),
    ] = []
    precision: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None,
        _about(
            "The share of given labels that should be right. It applies without retraining.",
            needs="uses_labels",
        ),
    ] = None
    llm: Annotated[
        LlmSettings | None,
        _about(
            "`{url, model, daily_calls, key}`: an LLM that labels documents before each training.",
            needs="uses_labels",
        ),
    ] = None
    clusters: Annotated[
        Annotated[int, Meta(ge=2, le=1000)] | None,
        _about(
            "How many clusters to find; null lets the data decide.", needs="has_clusters", training="model"
        ),
    ] = None
    stories: Annotated[
        bool, _about("Whether a categories project also gives each document its story.", needs="uses_labels")
    ] = False
    story_window: Annotated[
        Seconds, _about("How far an article's date may be from that of its story's nearest article.")
    ] = 3 * DAY
    story_alert: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000)] | None,
        _about("The webhook is told, once, when a story reaches this many articles."),
    ] = None
    retrain_every: Annotated[
        Seconds | None, _about("The time from one training to the next; null is never.")
    ] = 3600
    keep_models: Annotated[int, Meta(ge=1, le=1000), _about("How many of the newest versions are kept.")] = 10
    collect: Annotated[bool, _about("Whether the documents of jobs are stored in the project.")] = True
    keep_documents: Annotated[Seconds, _about("How long collected documents without labels are kept.")] = (
        30 * DAY
    )
    max_collected: Annotated[
        int, Meta(ge=1, le=10_000_000), _about("How many collected documents without labels are kept.")
    ] = limits.COLLECTED_DOCUMENTS
    keep_results: Annotated[Seconds, _about("How long jobs, results and analyses are kept.")] = 7 * DAY
    feeds: Annotated[list[Url], Meta(max_length=1000), _about("The feeds to poll.")] = []
    feeds_every: Annotated[Seconds, _about("The time between two polls of a feed.")] = 900
    feeds_full_text: Annotated[
        bool, _about("Whether to fetch each entry's page in place of its summary.")
    ] = False
    webhook: Annotated[Url | None, _about("A URL that is sent the project's results and events.")] = None

    @property
    def feature_names(self) -> list[str]:
        return sorted_names(self.features)

    @property
    def metadata_keys(self) -> list[str]:
        """The keys of the metadata that the project reads, as features or in its rules."""
        conditions = (name for rule in self.rules for name in rule.conditions)
        of_rules = (name.removeprefix("metadata.") for name in conditions if name.startswith("metadata."))
        return list(dict.fromkeys([*self.metadata_features, *of_rules]))


def capabilities_of(settings: Settings) -> Capabilities:
    """Return what a project can do: what its kind can, and track stories if `stories` is set."""
    of_kind = KINDS[settings.kind]
    return msgspec.structs.replace(of_kind, tracks_stories=True) if settings.stories else of_kind


SETTING_RULES: dict[str, SettingRules] = {
    field.name: field.type.__metadata__[-1].extra["rules"] for field in msgspec.structs.fields(Settings)
}


class DocumentCounts(Reply, frozen=True):
    """How many added documents a project has in each state."""

    labelled: int
    unlabelled: int
    pending: int
    failed: int


class FeedState(Reply, frozen=True):
    """How the polling of one feed is going."""

    url: str
    polled: datetime | None
    failures: int
    error: str | None


class Project(Settings, frozen=True, kw_only=True, forbid_unknown_fields=False):
    """A project's settings and its state."""

    name: str
    capabilities: Capabilities
    model: int | None
    held: Annotated[bool, Meta(description="After a rollback the schedule trains nothing.")]
    documents: DocumentCounts
    feed_states: list[FeedState]
    warnings: list[str]
    llm_state: LlmState | None = None


class Projects(Reply, frozen=True):
    """A list of projects."""

    projects: list[Project]


class WebhookSecret(Reply, frozen=True):
    """The secret that a project's webhook calls are signed with."""

    secret: str
