"""Prints the outcome of a training: its figures, its clusters, or why it was rejected."""

from collections.abc import Iterable, Mapping
from typing import Any

from classmark.client.client import Client
from classmark.messages.clusters import Cluster, Clusters, ThemeSummary
from classmark.messages.projects import Project
from classmark.messages.trainings import ModelCard, Training
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted

_WEAKEST = 8
_MIN_SUPPORT = 5  # examples of a category, for its figures to be shown
_GROUP_COLUMNS = ("documents", "name", "more words")
_TERMS = 5
_TARGETS = (0.9, 0.95, 0.99)


def print_report(client: Client, training: Training) -> None:
    """Print how a finished training ended, and what the person can do next."""
    project, version = training.project, training.model
    headlines = {
        "promoted": f"{project} now serves version {version}, trained in {training.seconds or 0:.1f} s.",
        "rejected": f"Version {version} was rejected, and the earlier one still serves.",
        "skipped": "There was nothing new to learn.",
        "failed": "The training failed. The documents are kept.",
    }
    say = terminal.line if training.status in ("promoted", "skipped") else terminal.note
    say(f"{headlines[training.status]} {training.reason or ''}".strip())
    if training.status == "rejected":
        suspects = training.suspects
        for batch in (suspects.batches or ([] if suspects.settings else ["BATCH"])) if suspects else []:
            say(f"To take a batch out: classmark remove {project} --batch {batch}")
        say(f"To serve it anyway: classmark promote {project} {version}")
    elif training.status == "promoted" and version:
        card = client.model(project, version)
        if "clusters" in card.report:
            terminal.line("")
            print_clusters(client.clusters(project))
        elif card.metrics.keys() & {"accuracy", "llm_agreement"}:
            _print_categories(card)
        else:
            terminal.line("Its accuracy is unknown until more documents have labels.")


def print_llm_use(project: Project) -> None:
    """Print how much of its budget a project's LLM has used, and why it stopped if it failed."""
    if project.llm and (state := project.llm_state):
        terminal.line(
            f"The LLM has labelled {counted(state.labels, 'document')}, and made {state.calls_today:,} "
            f"of today's {project.llm.daily_calls:,} calls."
        )
        if state.error:
            terminal.note(f"It has stopped labelling. {state.error}")


def headline_figures(metrics: Mapping[str, float]) -> str:
    """A model's main metrics in one phrase."""
    several = "micro_f1" in metrics
    figures = f"micro F1 {metrics['micro_f1']:.1%}, exactly right" if several else "accuracy"
    return f"{figures} {metrics['accuracy']:.1%}, macro F1 {metrics['macro_f1']:.1%}"


def print_ranking(metrics: Mapping[str, float]) -> None:
    """Print precision, recall, F1 and nDCG at 5, if present. Only multi-label models have them."""
    if "ndcg_at_5" in metrics:
        names = {"precision": "precision", "recall": "recall", "F1": "f1", "nDCG": "ndcg"}
        figures = ", ".join(f"{name} {metrics[f'{key}_at_5']:.1%}" for name, key in names.items())
        terminal.line(f"Among the five best guesses: {figures}.")


def print_levels(report: Mapping[str, Any]) -> None:
    """Print the main metrics of each upper level, if the report is of a hierarchy."""
    for level in report.get("levels", ()):
        if level["metrics"]:
            terminal.line(
                f"At level {level['level']} of the hierarchy: {headline_figures(level['metrics'])}."
            )


def print_category_table(categories: Iterable[Mapping[str, Any]]) -> None:
    """Print each category's precision, recall and F1, unless it has too few examples to tell."""
    rows = [
        [one["label"], f"{one['support']:,}", *(_figure(one, name) for name in ("precision", "recall", "f1"))]
        + ([", ".join(one["terms"][:_TERMS])] if "terms" in one else [])
        for one in categories
    ]
    terminal.table(
        ["category", "documents", "precision", "recall", "F1", "telling words"][: len(rows[0])], rows
    )


def _figure(category: Mapping[str, Any], name: str) -> str:
    return f"{category[name]:.1%}" if category["support"] >= _MIN_SUPPORT else "-"


def _print_categories(card: ModelCard) -> None:
    if "labelled_by" in card.report:
        _print_agreement(card.metrics)
    else:
        terminal.line(f"On documents held out of training: {headline_figures(card.metrics)}.")
    print_ranking(card.metrics)
    print_levels(card.report)
    _print_metadata(card.report["recipe"].get("metadata"))
    categories = sorted(card.report["categories"], key=lambda one: (one["support"] < _MIN_SUPPORT, one["f1"]))
    terminal.line("")
    if (count := card.report.get("category_count", 0)) > len(categories):
        terminal.line(f"The weakest among the {len(categories):,} largest of {count:,} categories:")
    elif len(categories) > _WEAKEST:
        terminal.line(f"The weakest of {len(categories):,} categories:")
    print_category_table(categories[:_WEAKEST])
    terminal.line("")
    if scarce := [one["label"] for one in categories if one["support"] < _MIN_SUPPORT]:
        # The card lists only the largest categories, so any that it omits are scarce too.
        unnamed = len(scarce[_WEAKEST:]) + max(count - len(categories), 0)
        more = f" and {unnamed:,} more" if unnamed else ""
        terminal.line(
            f"Fewer than {_MIN_SUPPORT} examples are too few to judge: {', '.join(scarce[:_WEAKEST])}{more}."
        )

    mistakes = [cell for cell in card.report["confusion"] if cell["label"] != cell["predicted"]]
    if mistakes:
        worst = max(mistakes, key=lambda cell: cell["count"])
        times = counted(worst["count"], "time")
        terminal.line(f"The commonest mistake: {worst['label']} taken for {worst['predicted']}, {times}.")
    # With a precision target, the training's `reason` has already stated the coverage.
    if "coverage" not in card.metrics and card.report["coverage"]:
        default = card.report["coverage"][-1]
        terminal.line(
            f"About {default['coverage']:.0%} of documents get an answer, "
            f"and {default['precision']:.1%} of the labels given are right."
        )
        targets = [target for target in _TARGETS if target > default["precision"] and _coverage(card, target)]
        if offers := ", ".join(f"{target} answers {_coverage(card, target):.0%}" for target in targets):
            terminal.line(f"To leave doubtful documents unsure: --precision {offers}.")


def _print_metadata(use: Mapping[str, Any] | None) -> None:
    """Say so if the `metadata_features` setting, or a part of it, had no effect."""
    if use and (missing := ", ".join(repr(key) for key, count in use["documents"].items() if not count)):
        terminal.line(f"No labelled document has a value for the metadata key {missing}.")
    elif use and not use["used"]:
        terminal.line("The metadata added nothing to the text, so this version does not read it.")


def _print_agreement(metrics: Mapping[str, float]) -> None:
    """Print a model's agreement with the LLM's labels and, separately, its accuracy on people's labels."""
    if "llm_agreement" in metrics:
        terminal.line(
            f"On documents held out of training: agreement with the LLM {metrics['llm_agreement']:.1%}."
        )
    if "accuracy" in metrics:
        terminal.line(f"On people's labels, held out of training: {headline_figures(metrics)}.")
    else:
        terminal.line("Its accuracy is unknown until people have labelled more documents.")
    terminal.line("The figures below count the LLM's labels as right.")


def print_coverage(card: ModelCard, precision: float) -> None:
    """Print the share of documents that get an answer at a precision target."""
    share = _coverage(card, precision)
    terminal.line(f"At a precision of {precision:.1%}, about {share:.0%} of documents get an answer.")


def _coverage(card: ModelCard, precision: float) -> float:
    curve: list[dict[str, float]] = card.report["coverage"]
    return max((point["coverage"] for point in curve if point["assured"] >= precision), default=0)


def print_clusters(found: Clusters) -> None:
    """Print the themes, the clusters, how they changed, and which other numbers of clusters would suit."""
    if 1 < len(found.themes) < len(found.clusters):
        terminal.table(
            ["theme", "clusters", *_GROUP_COLUMNS],
            ([theme.id, len(theme.clusters), *_group_cells(theme)] for theme in found.themes),
        )
        terminal.line("")
        by_id = {cluster.id: cluster for cluster in found.clusters}
        terminal.table(
            ["theme", "cluster", *_GROUP_COLUMNS],
            ([theme.id, id_, *_group_cells(by_id[id_])] for theme in found.themes for id_ in theme.clusters),
        )
    else:
        terminal.table(["cluster", *_GROUP_COLUMNS], ([one.id, *_group_cells(one)] for one in found.clusters))
    if len(found.changes["appeared"]) < len(found.clusters):  # else it is the first version
        terminal.line(
            f"Since the version before: {'; '.join(_changes(found.changes)) or 'the same clusters'}."
        )
    counts = [
        f"{way} with --clusters {count}" for way in ("coarser", "finer") if (count := found.groupings[way])
    ]
    if counts:
        terminal.line(f"Train again for another grouping: {', '.join(counts)}.")
    if found.advice:
        terminal.line(found.advice)


def _group_cells(group: Cluster | ThemeSummary) -> list[str]:
    more = [term for term in group.terms if term not in group.name]
    return [f"{group.size:,}", group.name, ", ".join(more[:_TERMS])]


def _changes(changes: Mapping[str, Any]) -> list[str]:
    def listed(ids: Iterable[int]) -> str:
        return ", ".join(map(str, ids))

    return [
        *(f"{listed(changes[what])} {what}" for what in ("appeared", "faded") if changes[what]),
        *(f"{split['id']} split into {listed(split['into'])}" for split in changes["split"]),
        *(f"{listed(merge['ids'])} merged into {merge['into']}" for merge in changes["merged"]),
    ]
