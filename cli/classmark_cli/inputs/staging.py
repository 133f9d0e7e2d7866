"""Documents to train on, read to the end before the first is sent, so that a bad file changes nothing."""

import collections
from typing import IO, Any

import msgspec

from classmark.client.client import Client
from classmark.errors import Invalid
from classmark.messages import validation
from classmark.messages.documents import Added
from classmark.readers import Record
from classmark_cli.inputs.sources import Inputs, Problems
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted
from classmark_cli.output.progress import progress

_MANY_LABELS = 20
_MANY_LONERS, _LONERS_SHARE = 5000, 0.9  # documents that share no label with another


class Staged:
    def __init__(self, inputs: Inputs, spool: IO[bytes]) -> None:
        self._inputs, self._spool, self._problems = inputs, spool, Problems()
        self._labellings = collections.Counter[frozenset[str]]()  # documents by their labels
        self.count = 0
        with progress("Reading") as advance:
            for record in inputs:
                if record.document is None:
                    self._problems.add(record.place, str(record.problem))
                    continue
                spool.write(validation.encode([record.place, record.document]) + b"\n")
                self.count += 1
                self._labellings[frozenset(map(str, record.document.get("labels", ())))] += 1
                if self.count % 100 == 0:
                    advance(100)

    def check_labels(self) -> None:
        """For a project that learns from labels alone."""
        unlabelled, remedy = self._labellings[frozenset()], self._inputs.how_to_label()
        if self.count and unlabelled == self.count:
            raise Invalid(
                "no_labels", f"No document has a label. {remedy}, or find groups with --kind clusters."
            )
        sizes = collections.Counter(label for labels in self._labellings.elements() for label in labels)
        loners = sum(max(map(sizes.__getitem__, labels), default=0) == 1 for labels in self._labellings)
        if loners > max(_MANY_LONERS, _LONERS_SHARE * (self.count - unlabelled)):
            raise Invalid("no_labels", f"{loners:,} documents each have a label of their own. {remedy}.")
        if unlabelled:
            terminal.note(f"{counted(unlabelled, 'document')} without a label will teach nothing.")
        if len(sizes) > max(_MANY_LABELS, self.count / 2):
            terminal.note(f"Most documents have a label of their own. {remedy}.")
        for mark in ";|, ":
            joined = [label for label in sizes if mark in label]
            parts = {part.strip() for label in sizes for part in label.split(mark)}
            # Names of several words would give more parts, or ones such as "very" that never stand alone.
            if joined and (parts <= sizes.keys() if mark == " " else len(parts) <= len(sizes)):
                terminal.note(
                    f"{min(joined)!r} is read as one category. To split it, give --label-separator '{mark}'."
                )
                break

    def add_to(self, client: Client, project: str) -> None:
        counts: collections.Counter[str] = collections.Counter()

        def tell(records: list[Record], added: Added) -> None:
            for refusal in added.errors:
                self._problems.add(records[refusal.index].place, refusal.message)
            counts.update(new=added.created, updated=added.updated, unchanged=added.unchanged)
            advance(len(records))

        self._spool.seek(0)
        lines = map(msgspec.json.Decoder(tuple[str, Any]).decode, self._spool)
        with progress("Adding", self.count) as advance:
            sent = client.add(project, (Record(place, document) for place, document in lines), tell)
        batches = [added.batch for added in sent if added.created or added.updated]
        counts["left out"] = self._problems.count
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
        terminal.line(f"Documents: {tally}" + (f" (batch {', '.join(batches)})." if batches else "."))
        if counts["updated"]:
            terminal.note("Updated documents took the place of others with the same id, or the same content.")
