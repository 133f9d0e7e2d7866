"""Reads and checks all documents for a training before the first is sent, so a bad file changes nothing."""

import collections
import re
from typing import IO, Any

import msgspec

from classmark.client.client import Client
from classmark.errors import Invalid
from classmark.messages import validation
from classmark.messages.documents import Added
from classmark.messages.uploads import OnIdClash
from classmark.readers import Record
from classmark.readers.records import URL
from classmark.schemes import Scheme
from classmark_cli.inputs.sources import Inputs, Problems, describe_columns
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted
from classmark_cli.output.progress import progress

_MANY_LABELS = 20
_MANY_UNSHARED, _UNSHARED_SHARE = 5000, 0.9  # documents that share no label with another
_FEW_DOCUMENTS = 5
_LARGE_FILE_CHARACTERS, _LARGE_FILE_LINES = 20_000, 100
_ONE_DOCUMENT_EACH = (".pdf", ".docx", ".html", ".htm", ".xhtml", ".mht", ".mhtml", ".eml", ".md", ".rst")
_LIKE_JSON = re.compile(r"""[\[{]\s*[\[{"']|.*["']\s*[\]}]$|\{.*:.*\}$""", re.S)
_SENTENCE = 80  # characters


class StagedDocuments:
    """The documents of some inputs, kept in a temporary file until they are added to a project.

    Creating it reads them, says what was read, and raises `Invalid` if that is plainly a misreading.
    """

    def __init__(self, inputs: Inputs, spool: IO[bytes]) -> None:
        self._inputs, self._spool, self._problems = inputs, spool, Problems()
        self._label_sets = collections.Counter[frozenset[str]]()  # documents for each set of labels
        self._first_places: dict[frozenset[str], str] = {}
        self._example: dict[str, Any] = {}
        self.count = 0
        with progress("Reading") as advance:
            for record in inputs:
                if record.document is None:
                    self._problems.add(record.place, str(record.problem))
                    continue
                spool.write(validation.encode([record.place, record.document]) + b"\n")
                self.count += 1
                labels = frozenset(map(str, record.document.get("labels", ())))
                self._label_sets[labels] += 1
                if self._label_sets[labels] == 1:
                    self._first_places[labels] = record.place
                if not self._example or (labels and not self._example.get("labels")):
                    self._example = record.document
                if self.count % 100 == 0:
                    advance(100)
        self._sizes = collections.Counter(label for labels in self._label_sets.elements() for label in labels)
        if self.count:
            self._print_summary()
            self._refuse_misread_files()
        if inputs.options.needs_labels:
            self._refuse_misread_labels()

    def _print_summary(self) -> None:
        summary = f"Read {counted(self.count, 'document')}"
        if self._sizes:
            commonest = ", ".join(f"{label[:40]} {size:,}" for label, size in self._sizes.most_common(5))
            categories = "1 category" if len(self._sizes) == 1 else f"{len(self._sizes):,} categories"
            summary += f" in {categories} ({commonest}{', ...' if len(self._sizes) > 5 else ''})"
        if layout := self._inputs.layout:
            summary += f": {describe_columns(layout, layout.roles)}"
        terminal.note(f"{summary}.")
        fields = (self._example.get(name) for name in ("text", "title", "html", "url", "id"))
        words = " ".join(str(next(filter(None, fields), ""))[:400].split())
        labels = "; ".join(self._example.get("labels", ()))[:200]
        terminal.note(
            f'For example: "{words[:100]}{"..." * (len(words) > 100)}"' + f" -> {labels}" * bool(labels)
        )

    def _refuse_misread_files(self) -> None:
        """Refuse a large file that was read as one document, since it probably holds many.

        It is accepted if `--format` was given, if at least `_FEW_DOCUMENTS` were read in all, or if its type
        always holds one document, as PDF does.
        """
        if self.count >= _FEW_DOCUMENTS or self._inputs.options.format:
            return
        for record in self._inputs.single_records:
            document = record.document or {}
            content = document.get("text") or document.get("html") or ""
            is_large = len(content) > _LARGE_FILE_CHARACTERS or content.count("\n") > _LARGE_FILE_LINES
            is_whole_file = record.layout is None and "metadata" in document
            if is_large and is_whole_file and not record.place.lower().endswith(_ONE_DOCUMENT_EACH):
                raise Invalid(
                    "misread_file",
                    f"All of {record.place} was read as one document, so nothing was sent. "
                    "Give --format lines for a document a line, --format csv for a table, "
                    "or --format text if it is one.",
                )

    def _refuse_misread_labels(self) -> None:
        if broken := next(filter(_LIKE_JSON.match, self._sizes), None):
            raise Invalid(
                "misread_labels",
                f"The label {broken[:100]} looks like a piece of JSON, so nothing was sent. "
                "Mend it, or choose another column with --label-column.",
            )
        sentences = sum(size for label, size in self._sizes.items() if len(label) > _SENTENCE and size == 1)
        if sentences > self._sizes.total() / 2 > 1:
            raise Invalid(
                "misread_labels",
                f"Most labels are whole sentences, so nothing was sent. {self._inputs.how_to_label()}.",
            )

    def check_labels(self) -> None:
        """Refuse input with no labels, or thousands that occur once each. Warn of doubtful labels."""
        unlabelled, remedy = self._label_sets[frozenset()], self._inputs.how_to_label()
        if self.count and unlabelled == self.count:
            raise Invalid(
                "no_labels", f"No document has a label. {remedy}, or find groups with --kind clusters."
            )
        sizes = self._sizes
        unshared = sum(max(map(sizes.__getitem__, labels), default=0) == 1 for labels in self._label_sets)
        if unshared > max(_MANY_UNSHARED, _UNSHARED_SHARE * (self.count - unlabelled)):
            raise Invalid("no_labels", f"{unshared:,} documents each have a label of their own. {remedy}.")
        if unlabelled:
            terminal.note(f"{counted(unlabelled, 'document')} without a label will not be trained on.")
        if len(sizes) > _MANY_LABELS and unshared > (self.count - unlabelled) / 2:
            terminal.note(f"Most documents have a label of their own. {remedy}.")
        if sizes and all(map(URL.fullmatch, sizes)):
            terminal.note("The labels are URIs. To give them names, add the vocabulary with --categories.")
        is_split = any(len(labels) > 1 for labels in self._label_sets)
        for mark in "" if is_split else ";|, ":
            joined = [label for label in sizes if mark in label]
            parts = {part.strip() for label in sizes for part in label.split(mark)}
            # Suggest the separator only if splitting yields no more labels than before. For a space, each
            # part must also occur as a whole label, which the "very" of "very good" does not.
            if joined and (parts <= sizes.keys() if mark == " " else len(parts) <= len(sizes)):
                terminal.note(
                    f"{min(joined)!r} is read as one category. To split it, give --label-separator '{mark}'."
                )
                break

    def check_against(self, scheme: Scheme) -> None:
        """Refuse a label that fits several categories of a scheme that is about to be imported."""
        _, errors = scheme.resolve_all(map(validation.normalize_label, self._sizes))
        for labels, place in self._first_places.items():
            for label in labels:
                error = errors.get(validation.normalize_label(label))
                if error and error.code == "ambiguous_label":
                    raise Invalid(error.code, f"{place}: {error.detail} Nothing was sent.")

    def add_to(self, client: Client, project: str, on_id_clash: OnIdClash = "refuse") -> None:
        """Send the documents to a project, and print what became of them."""
        counts: collections.Counter[str] = collections.Counter()

        def report(records: list[Record], added: Added) -> None:
            for refusal in added.errors:
                self._problems.add(records[refusal.index].place, refusal.message)
            did = added.tally
            updated = did.replaced + did.updated
            counts.update(new=did.new, updated=updated, unchanged=did.unchanged, repeated=did.repeats)
            advance(len(records))

        self._spool.seek(0)
        lines = map(msgspec.json.Decoder(tuple[str, Any]).decode, self._spool)
        with progress("Adding", self.count) as advance:
            records = (Record(place, document) for place, document in lines)
            sent = client.add(
                project, records, report, on_id_clash=on_id_clash, file_name=self._inputs.file_names
            )
        for note in dict.fromkeys(note for added in sent for note in added.notes):
            terminal.note(note)
        batches = [added.batch for added in sent if added.created or added.updated or added.unchanged]
        counts["left out"] = self._problems.count
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
        terminal.line(f"Documents: {tally}" + (f" (batch {', '.join(batches)})." if batches else "."))
        if counts["updated"]:
            terminal.note("Updated documents took the place of others with the same id, or the same content.")
