"""`classmark analyze`: runs an analysis, prints it, and writes its page and files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from classmark.messages.analysis_choices import Counting, Leaves, Linkage, Measure, Type
from classmark_cli.name_lists import comma_separated
from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected


def _option(metavar: str, explanation: str, **checks: Any) -> Any:
    return typer.Option(metavar=metavar, help=explanation, **checks)


def analyze(
    project: Project,
    kind: Annotated[
        Type,
        typer.Argument(metavar="TYPE", help="compare, terms, words, topics, tree or map."),
    ],
    count: Annotated[
        int | None, _option("N", "How many terms, words or topics; or the most leaves or documents.")
    ] = None,
    method: Annotated[
        list[str] | None,
        _option("NAME", "compare: methods, with commas or repeated. topics: nmf, lda, svd or minhash."),
    ] = None,
    features: Annotated[
        list[str] | None,
        _option("NAMES", "compare: one set of features, with commas, or `default`; repeatable."),
    ] = None,
    folds: Annotated[int | None, _option("N", "compare: how many folds.")] = None,
    measure: Annotated[Measure | None, _option("NAME", "terms: chi2, importance or tfidf.")] = None,
    stems: Annotated[bool | None, typer.Option(help="terms: join the spellings of a stem.")] = None,
    between: Annotated[tuple[str, str] | None, _option("A B", "words: the two groups to contrast.")] = None,
    word: Annotated[str | None, _option("TEXT", "words: show what goes with this one.")] = None,
    words: Annotated[int | None, _option("N", "topics: how many words each.")] = None,
    probabilities: Annotated[
        Counting | None,
        _option("WAY", "topics: count words in the whole `corpus`, or by `share` or `count`."),
    ] = None,
    least: Annotated[
        float | None, _option("N", "topics: the percentage or number of its words that a document must hold.")
    ] = None,
    against: Annotated[Counting | None, _option("WAY", "topics: a second way to count, to compare.")] = None,
    relevance: Annotated[
        float | None, _option("SHARE", "topics: order words by probability (1), lift (0) or a blend.")
    ] = None,
    like: Annotated[list[str] | None, _option("ID", "topics: recommend documents; repeatable.")] = None,
    read: Annotated[
        list[Path] | None,
        _option(
            "FILE", "topics: a .models, .ifs, .vocab or .docs file; repeatable.", exists=True, dir_okay=False
        ),
    ] = None,
    export: Annotated[
        Path | None, _option("FOLDER", "topics: write the exchange files there.", file_okay=False)
    ] = None,
    of: Annotated[Leaves | None, _option("WHAT", "tree: groups or documents.")] = None,
    linkage: Annotated[Linkage | None, _option("NAME", "tree: a merging method, such as ward.")] = None,
    collected: Annotated[
        bool | None, typer.Option(help="Also read collected documents. On by default, except for categories.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="Write a page with the plots.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare methods on a project's documents, or see their terms, words, topics, tree or map."""
    from classmark.errors import Invalid
    from classmark.figures.drawing import page
    from classmark_cli.output.analysis_report import print_analysis
    from classmark_cli.output.progress import progress

    if output and (output.suffix.lower() not in (".html", ".htm") or not output.parent.is_dir()):
        raise typer.BadParameter("Name an .html file in a folder that exists.", param_hint="--output")
    methods = comma_separated(method)
    given: dict[str, Any] = {
        **({"methods": methods or None} if kind == "compare" else {"method": ",".join(methods) or None}),
        "features": [_feature_set(names) for names in features] if features else None,
        "files": _read_exchange_files(read) if read else None,
        "export": True if export else None,
        "like": like or None,
        "count": count,
        "folds": folds,
        "measure": measure,
        "stems": stems,
        "between": between,
        "word": word,
        "words": words,
        "probabilities": probabilities,
        "least": least,
        "against": against,
        "relevance": relevance,
        "of": of,
        "linkage": linkage,
        "collected": collected,
    }
    options = {name: value for name, value in given.items() if value is not None}
    _validate_options(kind, options)
    if export:
        export.mkdir(parents=True, exist_ok=True)

    with connected() as client, progress("Analysing"):
        analysis = client.analyze(project, kind, **options)
    if analysis.result is None:
        raise Invalid("analysis_failed", f"The analysis failed. {analysis.reason}")
    if as_json:
        terminal.json_lines([analysis.result])
    else:
        print_analysis(analysis, has_page=bool(output))
    if output:
        _write(output, page(analysis))
    if export:
        for name, text in analysis.result["files"].items():
            _write(export / Path(name).name, text)


def _feature_set(names: str) -> list[str]:
    return [] if names == "default" else comma_separated([names])


def _validate_options(kind: str, options: dict[str, Any]) -> None:
    """Validate the options here, so that wrong usage is reported before a service is started."""
    from classmark.errors import Invalid
    from classmark.messages import explanations
    from classmark.messages.analyses import Options

    try:
        explanations.convert({"type": kind, **options}, Options)
    except Invalid as error:
        option = "`--read`" if error.field == "files" else f"`--{error.field}`"
        is_unknown = error.detail.startswith("There is no")
        message = (
            f"`{kind}` takes no {option}." if is_unknown else error.detail.replace(f"`{error.field}`", option)
        )
        raise typer.BadParameter(message) from None


def _read_exchange_files(paths: list[Path]) -> dict[str, str]:
    """Read Sampled-MinHashing's files, and return their texts by extension."""
    from classmark import limits

    kinds = [path.suffix.removeprefix(".") for path in paths]
    if len(set(kinds) & {"models", "ifs", "vocab", "docs"}) < len(paths):
        raise typer.BadParameter("Give one each of .models, .ifs, .vocab and .docs.", param_hint="--read")
    if sum(path.stat().st_size for path in paths) > limits.REQUEST_BYTES:
        raise typer.BadParameter(f"They may hold {limits.REQUEST_BYTES >> 20} MiB.", param_hint="--read")
    return {kind: path.read_text("utf-8-sig", "replace") for kind, path in zip(kinds, paths, strict=True)}


def _write(path: Path, text: str) -> None:
    path.write_text(text, "utf-8")
    terminal.note(f"Wrote {path}.")
