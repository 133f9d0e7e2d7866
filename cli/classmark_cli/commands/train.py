"""The `train` command, which adds documents from files, trains a project and prints the report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from classmark_cli.inputs import llm_options
from classmark_cli.inputs.read_options import with_read_options
from classmark_cli.name_lists import comma_separated
from classmark_cli.options import Project
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from classmark.client.client import Client
    from classmark.messages.projects import Project as ProjectState
    from classmark.readers import ReadOptions

_CLASH_ADVICE = (
    "Give `--on-id-clash keep` to add these under new ids, or `--on-id-clash replace` to overwrite."
)


@with_read_options(labelled=True)
def train(
    reading: "ReadOptions",
    project: Project,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Files, folders or -. With none, the stored documents are used."),
    ] = None,
    kind: Annotated[
        Literal["categories", "clusters"] | None,
        typer.Option(help="Learn from labels, which is the default, or find groups without any."),
    ] = None,
    profile: Annotated[
        Literal["fast", "accurate"] | None, typer.Option(help="`accurate` adds a sentence encoder.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The `accurate` profile's encoder: auto, english, multilingual, or a sentence-transformers "
            "model's name or folder.",
        ),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="One that `classmark methods` lists, or `default`.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Some that `classmark methods` lists, with commas; or `default`."),
    ] = None,
    stop_words: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help='Your own words to ignore, with commas; "" for none.'),
    ] = None,
    clusters: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="How many clusters to find.")
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="How many sure answers should be right, such as 0.95."
        ),
    ] = None,
    categories: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A scheme or descriptions of categories, which also lets a project start without labels: "
            "a table, IAB's or IPTC's file, SKOS, or `general`.",
        ),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="The language of the scheme's names, such as de. English by default."
        ),
    ] = None,
    feature_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--feature-column",
            metavar="NAME",
            help='A column that the model reads beside the text; repeatable, or "" for none.',
        ),
    ] = None,
    on_id_clash: Annotated[
        Literal["refuse", "keep", "replace"],
        typer.Option(
            help="When the ids belong to stored documents with unrelated texts: stop, keep both under "
            "different ids, or overwrite."
        ),
    ] = "refuse",
    llm: llm_options.LlmUrl = None,
    llm_model: llm_options.LlmModel = None,
    llm_calls: llm_options.LlmCalls = None,
    llm_key_variable: llm_options.LlmKeyVariable = None,
) -> None:
    """Add documents to a project, train it and report. A new project is created."""
    import dataclasses
    import tempfile

    from classmark.errors import Conflict, Invalid
    from classmark.messages.projects import KINDS
    from classmark.schemes import Scheme
    from classmark_cli.inputs.descriptions import (
        BUILT_IN_CATEGORIES,
        as_setting,
        read_categories,
        send_scheme,
    )
    from classmark_cli.inputs.sources import Inputs
    from classmark_cli.inputs.staging import StagedDocuments
    from classmark_cli.output.progress import progress
    from classmark_cli.output.training_report import print_coverage, print_llm_use, print_report
    from classmark_cli.projects import find

    if categories and (kind == "clusters" or clusters):
        raise typer.BadParameter("--categories is for a categories project.")
    if language and not categories:
        raise typer.BadParameter("--language chooses among the names in the file of --categories.")
    if clusters and kind == "categories":
        raise typer.BadParameter("--clusters is for --kind clusters.")
    # With documents on the command line, --encoding is about them.
    scheme = (
        read_categories(categories, language, None if files else reading.encoding) if categories else None
    )
    descriptions = as_setting(scheme) if scheme else None
    if categories == BUILT_IN_CATEGORIES:
        encoder = encoder or "multilingual"
    given: dict[str, Any] = {
        "kind": "clusters" if clusters else kind,
        "profile": profile or ("accurate" if categories or encoder else None),
        "encoder": encoder and _with_absolute_folder(encoder),
        "clusters": clusters,
        "precision": precision,
        "categories": descriptions,
        "metadata_features": feature_columns and list(filter(None, feature_columns)),
    }
    settings = {name: value for name, value in given.items() if value is not None}
    if method:
        settings["method"] = None if method == "default" else method
    if features:
        settings["features"] = None if features == ["default"] else comma_separated(features)
    if stop_words:
        settings["stop_words"] = comma_separated(stop_words)

    llm_fields = llm_options.given_fields(llm, llm_model, llm_calls, llm_key_variable)

    inputs = Inputs(files or [], reading)
    with tempfile.TemporaryFile() as spool, connected() as client:
        known = find(client, project)
        if not (known or files or categories):
            raise Invalid("no_documents", f"There is no project {project!r}. Name a file to make it from.")
        if known and not known.capabilities.trains:
            raise Invalid(
                "no_training_needed", f"Stories need no training. Use `classmark assign {project} FILE`."
            )
        if llm_fields:
            settings["llm"] = llm_options.whole_setting(llm_fields, known)
        learns_labels = KINDS[settings.get("kind", known.kind if known else "categories")].uses_labels
        inputs.options = dataclasses.replace(reading, needs_labels=learns_labels)
        inputs.choose_feature_columns(feature_columns, known.metadata_features if known else ())
        staged = StagedDocuments(inputs, spool)
        if files and not staged.count:
            raise Invalid("no_documents", "There is no document to train on.")
        if scheme and profile == "fast" and not (files or known):
            raise typer.BadParameter("A start from --categories alone needs the `accurate` profile.")
        if scheme:
            staged.check_against(Scheme(scheme.categories, scheme.closed))
        elif learns_labels and files and not (known and (known.llm or _has_scheme(client, known))):
            staged.check_labels()
        if not known:
            client.put_project(project, **settings)
        if scheme and descriptions is None:  # before the settings change, since it may be refused
            send_scheme(client, project, scheme)
        if known and settings:  # a key that may only teach cannot write settings
            client.put_project(project, **settings)
        if files:
            try:
                staged.add_to(client, project, on_id_clash)
            except Conflict as error:
                if error.code != "id_clash":
                    raise
                # The service's last sentence names the query parameter, where a user here needs the option.
                raise Conflict(error.code, f"{error.detail.rpartition('. ')[0]}. {_CLASH_ADVICE}") from None
        with progress("Labelling and training" if llm_fields or (known and known.llm) else "Training"):
            training = client.train(project)
        if llm_fields or (known and known.llm):
            print_llm_use(client.project(project))
        print_report(client, training)
        if precision and training.status == "skipped" and known and known.model:
            print_coverage(client.model(project, known.model), precision)
    if training.status in ("failed", "rejected"):
        raise typer.Exit(1)


def _has_scheme(client: "Client", project: "ProjectState") -> bool:
    """Return whether the project has categories that were declared, so that it can train without labels."""
    return bool(project.categories) or any(
        category.id or category.description or not (category.documents or category.children)
        for category in client.categories(project.name)
    )


def _with_absolute_folder(encoder: str) -> str:
    """Make `encoder` an absolute path if it names a folder, since the service runs in another directory."""
    folder = Path(encoder).expanduser()
    is_folder = encoder not in ("auto", "english", "multilingual") and folder.is_dir()
    return str(folder.resolve()) if is_folder else encoder
