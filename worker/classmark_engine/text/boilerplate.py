"""Leaves signatures, headers, quotations and form letters unread."""

import re
from collections.abc import Iterable

_SENTENCE_END = re.compile(r"\n|[.!?:] |[。！？]")  # a colon parts a header's name from its value
_ADDRESS = re.compile(r"(?=.*?(?:@|://))[!-~]+")
_MARGIN = " \t\r>|:"  # what a reply puts before the lines that it quotes


def fresh_sentences(texts: Iterable[str]) -> list[str]:
    """The texts without addresses, and without the sentences that earlier ones had."""
    seen = {""}
    fresh = []
    for text in texts:
        sentences = [one for one in map(_bare, _SENTENCE_END.split(text)) if one not in seen]
        seen.update(sentences)
        fresh.append("\n".join(["", *sentences]))  # a line each, so that no capital seems mid-sentence
    return fresh


def _bare(sentence: str) -> str:
    if "@" in sentence or "://" in sentence:
        sentence = " ".join(word for word in sentence.split() if not _ADDRESS.fullmatch(word))
    return sentence.strip(_MARGIN)
