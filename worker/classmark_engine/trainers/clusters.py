"""The `Trainer` for clusters projects."""

from collections.abc import Iterator, Sequence

from classmark_engine.clusters.gate import find_regression
from classmark_engine.clusters.training import train_clusters
from classmark_engine.contract import Dataset, EarlierVersion, GateDecision, Trained

train = train_clusters


def gate(
    candidate: Trained, dataset: Dataset, earlier: Iterator[EarlierVersion], changed_settings: Sequence[str]
) -> GateDecision:
    """Pass the candidate unless it separates the documents much less well than the serving version."""
    serving = next(earlier)
    regression = find_regression(serving.trained, candidate, dataset.documents)
    if regression is None:
        return GateDecision(
            True, f"Its clusters hold together as well as those of version {serving.version}."
        )
    if changed_settings:
        regression += " You can also change the settings back, or promote this version anyway."
    return GateDecision(False, regression)
