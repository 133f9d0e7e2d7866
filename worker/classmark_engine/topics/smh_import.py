"""Reads the files of the Sampled-MinHashing (SMH) tool. A list is a line of `COUNT id:value id:value ...`."""

import io
import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.contract import EngineError
from classmark_engine.topics.collection import Collection
from classmark_engine.topics.export import CONTROL
from classmark_engine.topics.model import Columns, Topic, TopicModel

_MAX_LINES = 250_000  # and so words, documents or topics
_LONGEST_LINE = 21 * _MAX_LINES  # characters; enough to list every id
_NUMBER = re.compile("[0-9]{1,9}")
_PAIR = re.compile("[0-9]{1,9}:[0-9]{1,9}")
_ENTRY = re.compile(r"(.+?) = ([0-9]{1,9})(?: = [0-9 ]*)?")

_List = tuple[Columns, Columns]  # ids and values


def read_smh_files(
    files: Mapping[str, str], count_project: Callable[[], Collection] | None
) -> tuple[Collection, TopicModel | None]:
    """Return the documents counted in the `.vocab` file's terms, and the `.models` file's topics or None.

    `files` has each file's text, by extension. The documents are those of the `.ifs` file, or else the
    project's. `count_project` counts the project's words, and is None if the project has no documents.
    """
    if "vocab" not in files or not files.keys() & {"models", "ifs"}:
        raise EngineError("Give a .vocab file with a .models file, an .ifs file or both.")
    if "docs" in files and "ifs" not in files:
        raise EngineError("A .docs file names the documents of an .ifs file. Give that too.")
    if "ifs" not in files and not count_project:
        raise EngineError("There are no documents to count the topics' words in. Give the .ifs file too.")
    terms = _read_vocabulary(files["vocab"])
    found = None
    if "models" in files:
        lists = _read_lists("models", files["models"], len(terms), "words in the .vocab file")
        found = TopicModel([Topic(ids[np.argsort(-values, kind="stable")]) for ids, values in lists])
    if "ifs" not in files and count_project:
        return _map_to_vocabulary(count_project(), terms), found
    return _read_inverted_file(files, terms), found


def _read_inverted_file(files: Mapping[str, str], terms: list[str]) -> Collection:
    """Build the collection from an `.ifs` file, which lists the documents of each word."""
    if "docs" in files:
        titles = _require_filled("docs", list(_lines("docs", files["docs"])))
        lists = _read_lists("ifs", files["ifs"], len(titles), "documents in the .docs file")
    else:
        lists = _read_lists("ifs", files["ifs"], _MAX_LINES, "documents at most")
        titles = list(map(str, range(1 + max(ids.max(initial=0) for ids, _ in lists))))
    if len(lists) > len(terms):
        raise EngineError(
            f"The .ifs file has lists for {len(lists):,} words, but the .vocab file has {len(terms):,}. "
            "Give files of the same corpus."
        )
    rows, values = map(np.concatenate, zip(*lists, strict=True))
    columns = np.repeat(np.arange(len(lists)), [len(ids) for ids, _ in lists])
    counts = csr_array((values, (rows, columns)), (len(titles), len(terms)), np.float32)
    counts.eliminate_zeros()
    if not counts.nnz:
        raise EngineError("The .ifs file counts no word in any document. Give the corpus's inverted file.")
    short = f"The .ifs file has lists for only the first {len(lists):,} of the {len(terms):,} words."
    return Collection(
        ids=titles,
        groups=[()] * len(titles),
        terms=terms,
        counts=counts,
        sample=counts,
        notes=[short] if len(lists) < len(terms) else [],
    )


def _map_to_vocabulary(collection: Collection, terms: list[str]) -> Collection:
    """Move the project's counts to the columns of a `.vocab` file's terms."""
    known = {term.casefold(): column for column, term in enumerate(collection.terms)}
    pairs = [(known[term], new) for new, term in enumerate(map(str.casefold, terms)) if term in known]
    if not pairs:
        raise EngineError("The project's documents use no word of the .vocab file. Give its .ifs file too.")
    table = csr_array(
        (np.ones(len(pairs), np.float32), np.transpose(pairs)), (len(collection.terms), len(terms))
    )
    note = (
        f"{len(pairs):,} of the .vocab file's {len(terms):,} words were counted in the project's documents."
    )
    return collection._replace(terms=terms, counts=collection.counts @ table, notes=[note])


def _read_vocabulary(text: str) -> list[str]:
    """Parse lines of `word = id = uses documents` in any order, or bare words in the order of their ids."""
    lines = list(_lines("vocab", text))
    if not any("=" in line.split()[1:] for _, line in lines):
        return _require_filled("vocab", lines)
    lines = [(number, line) for number, line in lines if line]
    terms = [""] * len(lines)
    for number, line in lines:
        if not (entry := _ENTRY.fullmatch(" ".join(line.split()))):
            raise _line_error("vocab", number, line, "should be like `network = 0 = 5 3`")
        if (id_ := int(entry[2])) >= len(terms) or terms[id_]:
            raise _line_error("vocab", number, line, f"needs an id of its own, from 0 to {len(terms) - 1}")
        terms[id_] = entry[1]
    return terms


def _require_filled(kind: str, lines: list[tuple[int, str]]) -> list[str]:
    for number, line in lines:
        if not line:
            raise _line_error(
                kind, number, line, "is blank, and every line takes an id. Fill it or remove it"
            )
    return [line for _, line in lines]


def _read_lists(kind: str, text: str, limit: int, what: str) -> list[_List]:
    """Parse one list from each line. As in the tool, a blank line is skipped, and an empty list is `0`."""
    lists = []
    for number, line in _lines(kind, text):
        if not line:
            continue
        size, *pairs = line.split()
        if not _NUMBER.fullmatch(size) or int(size) != len(pairs):
            raise _line_error(kind, number, size, f"should be the number of pairs that follow, {len(pairs)}")
        if bad := next((pair for pair in pairs if not _PAIR.fullmatch(pair)), None):
            raise _line_error(kind, number, bad, "should be id:value, two whole numbers of up to nine digits")
        ids, values = np.array(line.replace(":", " ").split()[1:], np.intp).reshape(-1, 2).T
        if ids.max(initial=0) >= limit:
            raise _line_error(
                kind, number, str(ids.max()), f"is too high an id, from 0, for {limit:,} {what}"
            )
        if len(np.unique(ids)) < len(ids):
            raise _line_error(kind, number, str(np.bincount(ids).argmax()), "is listed twice")
        lists.append((ids, values))
    return lists


def _lines(kind: str, text: str) -> Iterator[tuple[int, str]]:
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise EngineError(f"The .{kind} file is empty.")
    for number, line in enumerate(io.StringIO(text.rstrip(), newline=None), 1):
        if number > _MAX_LINES:
            raise EngineError(f"The .{kind} file has more than {_MAX_LINES:,} lines. Give a smaller corpus.")
        if len(line) > _LONGEST_LINE:
            raise _line_error(kind, number, line, f"goes on for more than {_LONGEST_LINE:,} characters")
        yield number, CONTROL.sub(" ", line).strip()


def _line_error(kind: str, number: int, part: str, fault: str) -> EngineError:
    return EngineError(f"Line {number} of the .{kind} file: {part[:60]!r} {fault}.")
