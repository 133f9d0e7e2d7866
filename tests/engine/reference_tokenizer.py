"""The tokenizer in plain Python, with strings in place of hashes."""

import unicodedata

from classmark_engine.text.alphabet import LETTER, MARK, SPACE, STANDALONE, alphabet


def kind(character):
    kinds = alphabet().kinds
    return kinds[ord(character)] if ord(character) < len(kinds) else SPACE


def fold(text):
    if len(text) != 1:
        return "".join(map(fold, text))
    if ord(text) >= 0x20000:
        return text
    return "" if unicodedata.category(text) == "Cf" else unicodedata.normalize("NFKD", text).casefold()


def words(text):
    """As the text spells them."""
    found = [""]
    for character in text:
        word = found[-1]
        if kind(character) == MARK:
            found[-1] += character if word else ""
        elif kind(character) == LETTER and word and kind(word[0]) == LETTER:
            found[-1] += character
        else:
            found.append(character if kind(character) in (LETTER, STANDALONE) else "")
    return [word for word in found if word]


def grams(text):
    """As tuples of folded characters, with None for white space."""
    characters = [None]
    for character in text.encode(errors="replace").decode() + " ":
        if kind(character) == MARK:
            if characters[-1] is not None:
                characters[-1] += fold(character)
        elif kind(character) != SPACE:
            characters.append(fold(character))
        elif characters[-1] is not None:
            characters.append(None)
    return [
        tuple(characters[first : first + size])
        for first in range(len(characters))
        for size in range(2, min(5, len(characters) - first) + 1)
    ]
