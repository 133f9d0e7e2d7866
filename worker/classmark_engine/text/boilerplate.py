"""Removes boilerplate from texts: signatures, headers, quotations and form letters."""

import re
from collections.abc import Iterable

_SENTENCE_END = re.compile(r"\n|[.!?:] |[。！？]")  # a colon parts a header's name from its value
_ADDRESS = re.compile(r"(?=.*?(?:@|://))[!-~]+")
_QUOTE_MARKS = " \t\r>|:"  # what a reply puts before the lines that it quotes


def remove_boilerplate(texts: Iterable[str]) -> list[str]:
    """Return the texts without web and mail addresses, and without the sentences that earlier texts had."""
    seen = {""}
    cleaned = []
    for text in texts:
        sentences = [one for one in map(_clean, _SENTENCE_END.split(text)) if one not in seen]
        seen.update(sentences)
        # One sentence on each line, so that `PhraseFinder` does not take a sentence's first word for a name.
        cleaned.append("\n".join(["", *sentences]))
    return cleaned


def _clean(sentence: str) -> str:
    if "@" in sentence or "://" in sentence:
        sentence = " ".join(word for word in sentence.split() if not _ADDRESS.fullmatch(word))
    return sentence.strip(_QUOTE_MARKS)
