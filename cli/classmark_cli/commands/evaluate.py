"""`classmark evaluate`: measures a model on labelled documents."""

import contextlib
from typing import TYPE_CHECKING, Annotated, Any

import typer

from classmark_cli.commands.assign import Version
from classmark_cli.inputs.read_options import with_read_options
from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from classmark.readers import ReadOptions
    from classmark.schemes import Scheme

_MATRIX_CATEGORIES = 12  # more would not fit a terminal
_LISTED_CATEGORIES, _LARGEST = 100, 25
_MISTAKES = 15
_MIN_DOCUMENTS = 20  # for a percentage to be printed


@with_read_options(labelled=True)
def evaluate(
    reading: "ReadOptions",
    project: Project,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Labelled documents that it has not seen.")
    ],
    model: Version = None,
    as_json: Json = False,
) -> None:
    """Measure a model on labelled documents. They are not added to the project."""
    from classmark.errors import Invalid
    from classmark.schemes import Scheme
    from classmark_cli.inputs.sources import Inputs, Problems
    from classmark_cli.output.evaluation import RANKS, Evaluation
    from classmark_cli.output.progress import progress
    from classmark_cli.projects import require

    inputs, evaluation, problems = Inputs(files, reading), Evaluation(), Problems()
    wrong_kind = Invalid("wrong_kind", f"{project} finds groups; only categories can be evaluated.")
    with connected(for_jobs=True) as client:
        if (known := require(client, project)) and not known.capabilities.uses_labels:
            raise wrong_kind
        inputs.choose_feature_columns(None, known.metadata_keys if known else ())
        categories = client.categories(project) if known else []
        scheme = Scheme(categories, former={old: one.label for one in categories for old in one.former})
        with progress("Evaluating") as advance:
            for answered in client.stream(
                project, inputs, model=model, collect=False, publish=False, top=RANKS
            ):
                for record, result in answered:
                    if result.cluster:  # a `submit` key cannot read the project, so the check above missed it
                        raise wrong_kind
                    if result.error or not (labels := (record.document or {}).get("labels")):
                        problems.add(
                            record.place, result.error.message if result.error else "It has no label."
                        )
                    else:
                        evaluation.add((_resolve(scheme, str(label)) for label in labels), result)
                    model = result.model or model
                advance(len(answered))
        if not evaluation:
            raise Invalid("no_labels", f"No document could be evaluated. {inputs.how_to_label()}.")
        multi_label = (
            client.model(project, model).report["recipe"]["multi_label"] if known and model else None
        )
    report: dict[str, Any] = {"model": model, "left_out": problems.count} | evaluation.report(multi_label)
    if not (report["metrics"].get("recall_at_5") or any(one["recall"] for one in report["categories"])):
        terminal.note(
            f"No answer matches a label: are these the model's categories? {inputs.how_to_label()}."
        )
    elif categories and (unknown := _unknown(report, scheme)):
        commonest = max(unknown, key=lambda one: one["support"])["label"]
        terminal.note(
            f"The project lacks {len(unknown):,} of these categories, such as {commonest!r}, "
            "so their labels count as missed."
        )
    if as_json:
        terminal.json_lines([report])
    else:
        _print(report)


def _resolve(scheme: "Scheme", label: str) -> str:
    """Return the full path of the category that a label names, or the label if none or several fit."""
    from classmark.errors import Invalid

    with contextlib.suppress(Invalid):
        return scheme.resolve(label) or label
    return label


def _unknown(report: dict[str, Any], scheme: "Scheme") -> list[dict[str, Any]]:
    """Return the report's categories that the project lacks and that the model never predicted."""
    answered = {cell["predicted"] for cell in report["confusion"]}
    return [one for one in report["categories"] if not (scheme.get(one["label"]) or one["label"] in answered)]


def _describe_sure_answers(metrics: dict[str, float], documents: int) -> str:
    coverage, precision = metrics["coverage"], metrics["precision_when_sure"]
    if round(coverage * documents) < _MIN_DOCUMENTS:
        return f"It was sure of {coverage:.1%}, which is too few to tell how often it is then right."
    if "micro_f1" in metrics:
        return f"It was sure of {coverage:.1%}, and {precision:.1%} of the labels that it gave were right."
    return f"It was sure of {coverage:.1%}, and right on {precision:.1%} of those."


def _print(report: dict[str, Any]) -> None:
    from classmark_cli.output.training_report import (
        headline_figures,
        print_category_table,
        print_levels,
        print_ranking,
    )

    metrics, left_out = report["metrics"], f" ({report['left_out']:,} left out)" if report["left_out"] else ""
    documents = counted(report["documents"], "document")
    heading = f"Version {report['model']} on {documents}{left_out}"
    if report["documents"] < _MIN_DOCUMENTS:
        right = round(metrics["accuracy"] * report["documents"])
        terminal.line(f"{heading}: {right} right. It takes {_MIN_DOCUMENTS} documents to estimate accuracy.")
    else:
        terminal.line(f"{heading}: {headline_figures(metrics)}.")
        print_ranking(metrics)
        print_levels(report)
        terminal.line(_describe_sure_answers(metrics, report["documents"]))
        terminal.line("")
        categories = report["categories"]
        if len(categories) > _LISTED_CATEGORIES:
            terminal.line(f"The largest of {len(categories):,} categories (--json has them all):")
            categories = sorted(categories, key=lambda one: -one["support"])[:_LARGEST]
        print_category_table(categories)
    terminal.line("")
    labels = [category["label"] for category in report["categories"]]
    counts = {(cell["label"], cell["predicted"]): cell["count"] for cell in report["confusion"]}
    if len(labels) <= _MATRIX_CATEGORIES:
        terminal.table(
            ["label \\ answer", *map(str, range(1, len(labels) + 1))],
            (
                [f"{n} {label}", *(counts.get((label, other), ".") for other in labels)]
                for n, label in enumerate(labels, 1)
            ),
        )
    elif mistakes := [[*pair, count] for pair, count in counts.items() if pair[0] != pair[1]]:
        terminal.line("The commonest mistakes (--json has the whole matrix):")
        terminal.table(["label", "answer", "documents"], mistakes[:_MISTAKES])
