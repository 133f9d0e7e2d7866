"""Flattens the objects that annotation tools, Annif and WordPress export into plain rows."""

import html
from collections.abc import Sequence
from typing import Any, Final

from classmark.readers.records import ReadOptions

_PRODIGY = "Read as Prodigy's export: only accepted answers are labels, and other rows are left out."
_ANNIF_KEYS = {"document_id", "text", "metadata", "subjects"}
_WORDPRESS_IDS = "WordPress gave its categories as numbers. For their names, add ?_embed to the request."


class Exports:
    """Flattens the objects of one file, recognizing the tool that wrote each by its keys."""

    SKIPPED: Final = object()

    def __init__(self, options: ReadOptions, label_columns: Sequence[str] = ()) -> None:
        self._labelled = options.labelled and options.needs_labels
        self._accepted: dict[int, list[Any]] = {}  # Prodigy's labels so far, by the hash of the content
        self.label_columns = dict.fromkeys(label_columns)  # those that hold a tool's annotations
        self.notes: tuple[str, ...] = ()

    def flatten(self, value: Any) -> Any:
        """Return a known tool's object as a flat row, and any other value as it is.

        Return SKIPPED for a Prodigy task that was not accepted.
        """
        if isinstance(value, list):
            match value:
                case [str(text), {"cats": cats}]:  # spaCy's training examples
                    return {"text": text, "cats": cats}
        if not isinstance(value, dict):
            return value
        if "data" in value or "annotations" in value:
            match value:
                case {"data": dict(), "annotations": list(done)} | {
                    "data": dict(),
                    "completions": list(done),
                }:
                    return self._label_studio(value, done)
                case {"annotations": [{"label": _, "user": _}, *_] as done} if "label" not in value:
                    return value | {"label": list(map(_doccano_label, done))}
        if "answer" in value and self._labelled and value.keys() & {"label", "accept", "_task_hash"}:
            answer = str(value["answer"]).strip().lower()
            if answer in ("accept", "reject", "ignore") or _PRODIGY in self.notes:
                self.notes = (_PRODIGY,)
                return self._prodigy(value) if answer == "accept" else self.SKIPPED
        if "date_gmt" in value and "categories" in value:
            return self._wordpress(value)
        if isinstance(subjects := value.get("subjects"), list):
            return _annif(value, subjects)
        return value

    def _label_studio(self, task: dict[str, Any], annotations: list[Any]) -> dict[str, Any]:
        """Flatten a Label Studio task, with the labels of one annotation. Its predictions are ignored.

        That is the annotation marked as ground truth, or else the last one that was not cancelled.
        """
        done = [each for each in _objects(annotations) if not each.get("was_cancelled")]
        chosen: dict[str, Any] = max(
            reversed(done), key=lambda each: bool(each.get("ground_truth")), default={}
        )
        answers: dict[str, list[Any]] = {}
        for result in _objects(chosen.get("result")):
            value = result.get("value")
            is_about_all = isinstance(value, dict) and "start" not in value  # and not about a marked span
            if is_about_all and result.get("type") in ("choices", "taxonomy"):
                answers.setdefault(str(result.get("from_name")), []).append(value)
        self.label_columns |= dict.fromkeys(answers)
        # Labels that were imported with the task are not its annotation.
        data = {key: cell for key, cell in task["data"].items() if key not in self.label_columns}
        return data | {"id": task.get("id"), "annotation_id": chosen.get("id")} | answers

    def _prodigy(self, task: dict[str, Any]) -> dict[str, Any]:
        """Return an accepted Prodigy task with its labels under `label`.

        A yes-or-no recipe makes one task for each label, so the labels accepted for the same content
        accumulate.
        """
        if isinstance(chosen := task.get("accept"), list):
            options = _objects(task.get("options"))
            # An option's id is the label, unless it is only a number.
            names = {each["id"]: each.get("text") for each in options if isinstance(each.get("id"), int)}
            labels = [(names.get(each) or each) if isinstance(each, int) else each for each in chosen]
        elif "label" in task:
            labels = self._accepted.setdefault(hash(ascii((task.get("text"), task.get("html")))), [])
            labels += [task["label"]] if task["label"] not in labels else []
        else:
            return task
        self.label_columns["label"] = None
        return task | {"label": list(labels)}

    def _wordpress(self, post: dict[str, Any]) -> dict[str, Any]:
        """Name a post's categories, which WordPress's REST API gives as numbers."""
        match post:
            case {"_embedded": {"wp:term": list(taxonomies)}}:
                terms = [term for terms in taxonomies for term in _objects(terms)]
                names = [str(term.get("name")) for term in terms if term.get("taxonomy") == "category"]
                return post | {"categories": [html.unescape(n) for n in names if n != "Uncategorized"]}
        self.notes = (_WORDPRESS_IDS,) if self._labelled else ()
        return post


def _annif(document: dict[str, Any], subjects: list[Any]) -> dict[str, Any]:
    """Flatten an Annif document, using its subjects' URIs as labels since they are language-independent.

    If it has no text, the values of its metadata become the text.
    """
    row = document | {
        "subjects": [each.get("uri", each) if isinstance(each, dict) else each for each in subjects]
    }
    if (
        document.keys() <= _ANNIF_KEYS
        and not row.get("text")
        and isinstance(fields := row.get("metadata"), dict)
    ):
        row["text"] = "\n\n".join(map(str, fields.values()))
    return row


def _doccano_label(annotation: Any) -> Any:
    is_category = isinstance(annotation, dict) and "start_offset" not in annotation
    return annotation.get("label") if is_category else annotation


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
