"""Scores documents with a model file, in any process, with no Redis or database."""

import io
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import msgspec

from classmark_engine.contract import DEFAULT_TOP, Answer, Scorer
from classmark_engine.model_file.archive import ModelFile, ModelFileError, read_archive, reporting_damage
from classmark_engine.model_file.checks import check_model
from classmark_engine.model_file.scorers import build_scorer
from classmark_engine.page import Content, Page

_TRIAL_TEXT = "A first text to try the model on, with 2 or 3 of the words that any may know."
_TRIAL_PAGE = Page(
    text=_TRIAL_TEXT, title="A title", headings="A heading", rest="A menu", url="a.example", markup="Article"
)


def open_model(file: IO[bytes], allowed_encoder: str | None) -> tuple[ModelFile, Scorer]:
    """Read a model file, check it, and try it on some documents. Raise `ModelFileError` if any step fails."""
    contents = read_archive(file)
    check_model(contents, allowed_encoder)
    with reporting_damage():
        scorer = build_scorer(contents.manifest.kind, contents.vectorizer, contents.model)
        msgspec.json.encode(scorer.assign([_TRIAL_TEXT, _TRIAL_PAGE], explain=True))
    return contents, scorer


class LoadedModel:
    """A model from a file. It is thread-safe, and is pickled as the file's bytes.

    Attributes:
        categories: The scheme, as dictionaries with a `label`, and any `id`, `description` and `aliases`.
        settings: The settings that the model was trained with, and its project's `precision`.
        metrics: The headline figures of its card.
    """

    def __init__(self, data: bytes, encoder: str | None = None) -> None:
        self._data, self._encoder = data, encoder
        (manifest, _, _), self._scorer = open_model(io.BytesIO(data), encoder)
        self.categories, self.settings, self.metrics = (
            manifest.categories,
            manifest.settings,
            manifest.metrics,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._data, self._encoder)

    def predict(self, texts: Iterable[Content | None]) -> list[str | int | None]:
        """Return each document's best guess, sure or not: a label, or a cluster's id. An empty one has None.

        Args:
            texts: Strings, or `classmark_engine.page.Page` objects with a title, a URL or metadata.
        """
        return list(map(_best_guess, self.assign(texts, top=1)))

    def assign(
        self,
        texts: Iterable[Content | None],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = DEFAULT_TOP,
    ) -> list[Answer]:
        """Return each document's answer, with `sure`, and `labels` and `scores` or else `cluster`.

        Args:
            texts: As for `predict`.
            precision: The share of given labels that should be right. The default is the project's setting.
            explain: Whether to add the terms that counted most, as `explanation`.
            top: How many scores to give.
        """
        if isinstance(texts, str | Page):
            raise TypeError("Give a list of documents, not a single one.")
        documents = list(texts)
        filled = {
            row: document for row, document in enumerate(documents) if document and _has_content(document)
        }
        precision = precision or self.settings.get("precision")
        found = self._scorer.assign(list(filled.values()), precision=precision, explain=explain, top=top)
        answers = dict(zip(filled, found, strict=True))
        return [answers.get(row) or Answer(sure=False) for row in range(len(documents))]


def load(file: str | os.PathLike[str], *, encoder: str | None = None) -> LoadedModel:
    """Load a file that `classmark export --model` wrote. Nothing in it is unpickled or run.

    Args:
        file: The file's path.
        encoder: The name or folder of the model's encoder, if that is not a built-in one. Naming it allows
            it to be downloaded or read.

    Raises:
        ModelFileError: The file is damaged or foreign, or needs something that this machine lacks.
    """
    try:
        with Path(file).open("rb") as opened:
            # A large file of another kind is refused by its first bytes, unread.
            return LoadedModel(opened.read() if opened.peek(2).startswith(b"PK") else b"", encoder)
    except ModelFileError as error:
        raise ModelFileError(f"{file} cannot be loaded. {error}") from error.__cause__


@lru_cache(maxsize=2)
def _unpickle(data: bytes, encoder: str | None) -> LoadedModel:
    """Rebuild a pickled model. It is cached, since batch frameworks send the model again with each task."""
    return LoadedModel(data, encoder)


def _has_content(document: object) -> bool:
    if isinstance(document, Page):
        return bool(document.text.strip() or document.title.strip() or document.rest.strip())
    if isinstance(document, str):
        return bool(document.strip())
    if document != document:  # pandas marks a missing text as NaN
        return False
    raise TypeError(f"A document is a string or a Page, not {type(document).__name__}.")


def _best_guess(answer: Answer) -> str | int | None:
    if answer.cluster:
        return answer.cluster["id"]
    return answer.scores[0]["label"] if answer.scores else None
