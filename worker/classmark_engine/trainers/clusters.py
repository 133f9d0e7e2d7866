"""Trains and gates clusters models."""

from collections.abc import Iterator, Sequence

from classmark_engine.clusters.gate import judge_clusters
from classmark_engine.clusters.training import train_clusters
from classmark_engine.contract import Dataset, EarlierVersion, GateDecision, Trained, TrainingConfig
from classmark_engine.trainers import cluster_ids


def train(dataset: Dataset, config: TrainingConfig, previous: Trained | None) -> Trained:
    """Cluster the documents. The clusters of the serving version keep their ids."""
    trained = train_clusters(
        dataset.documents,
        dataset.ids,
        count=config.clusters,
        profile=config.profile,
        previous=previous,
        first_free_id=dataset.first_free_id,
        method=config.method,
        features=config.features,
        stop_words=config.stop_words,
    )
    if dataset.previous_members and not previous:
        return cluster_ids.inherit(trained, dataset.ids, dataset.previous_members, dataset.first_free_id)
    return trained


def gate(
    candidate: Trained, dataset: Dataset, earlier: Iterator[EarlierVersion], changed_settings: Sequence[str]
) -> GateDecision:
    """Compare how well the new and the serving clusters separate the documents that both know."""
    serving = next(earlier)
    if "clusters" in changed_settings and candidate.metrics["clusters"] < serving.trained.metrics["clusters"]:
        return GateDecision(True, f"It has fewer clusters than version {serving.version}, as asked.")
    if objection := judge_clusters(serving.trained, candidate, dataset.documents):
        return GateDecision(False, objection)
    return GateDecision(True, f"Its clusters hold together as well as those of version {serving.version}.")
