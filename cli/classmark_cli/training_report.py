"""What a training came to, for the person who asked for it."""

from collections.abc import Iterable, Mapping
from typing import Any

from classmark.client import Client
from classmark.messages.trainings import ModelCard, Training
from classmark_cli import terminal
from classmark_cli.counting import counted

_WEAKEST = 8
_TERMS = 5
_TARGETS = (0.9, 0.95, 0.99)


def print_report(client: Client, training: Training) -> None:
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
        for batch in training.suspects.batches if training.suspects else []:
            say(f"To take out the batch most at odds: classmark remove {project} --batch {batch}")
        say(f"To serve it anyway: classmark promote {project} {version}")
    elif training.status == "promoted" and version:
        card = client.model(project, version)
        if "clusters" in card.report:
            _print_clusters(client, project)
        elif card.metrics.get("accuracy") is not None:
            _print_categories(card)
        else:
            terminal.line("Its accuracy is unknown until some documents have labels.")


def headline_figures(metrics: Mapping[str, float]) -> str:
    several = "micro_f1" in metrics
    figures = f"micro F1 {metrics['micro_f1']:.1%}, exactly right" if several else "accuracy"
    return f"{figures} {metrics['accuracy']:.1%}, macro F1 {metrics['macro_f1']:.1%}"


def print_category_table(categories: Iterable[Mapping[str, Any]]) -> None:
    rows = [
        [one["label"], f"{one['support']:,}", *(f"{one[name]:.1%}" for name in ("precision", "recall", "f1"))]
        + ([", ".join(one["terms"][:_TERMS])] if "terms" in one else [])
        for one in categories
    ]
    terminal.table(
        ["category", "documents", "precision", "recall", "F1", "telling words"][: len(rows[0])], rows
    )


def _print_categories(card: ModelCard) -> None:
    terminal.line(f"On documents held out of training: {headline_figures(card.metrics)}.")
    categories = sorted(
        (one for one in card.report["categories"] if one["support"]), key=lambda one: one["f1"]
    )
    terminal.line("")
    if len(categories) > _WEAKEST:
        terminal.line(f"The weakest {_WEAKEST} of {len(categories):,} categories:")
    print_category_table(categories[:_WEAKEST])

    mistakes = [cell for cell in card.report["confusion"] if cell["label"] != cell["predicted"]]
    if mistakes:
        worst = max(mistakes, key=lambda cell: cell["count"])
        times = counted(worst["count"], "time")
        terminal.line("")
        terminal.line(f"The commonest mistake: {worst['label']} taken for {worst['predicted']}, {times}.")
    if "coverage" not in card.metrics and (offers := _coverage_offers(card)):
        terminal.line(f"To leave doubtful documents unsure: --precision {', '.join(offers)}.")


def _coverage_offers(card: ModelCard) -> list[str]:
    curve = card.report["coverage"]
    shares = {
        target: max((point["coverage"] for point in curve if point["assured"] >= target), default=0)
        for target in _TARGETS
        if target > card.metrics["accuracy"]
    }
    return [f"{target} answers {share:.0%}" for target, share in shares.items() if share]


def _print_clusters(client: Client, project: str) -> None:
    found = client.clusters(project)
    terminal.line("")
    terminal.table(
        ["cluster", "documents", "name", "more words"],
        (
            [
                one.id,
                f"{one.size:,}",
                one.name,
                ", ".join([term for term in one.terms if term not in one.name][:_TERMS]),
            ]
            for one in found.clusters
        ),
    )
    if found.advice:
        terminal.line(found.advice)
