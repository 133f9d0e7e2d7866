"""Counts of nouns, verbs and so on in a text's opening, by TextBlob's tagger for English."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from textblob.taggers import PatternTagger

from classmark_engine.arrays import Floats
from classmark_engine.features.measure_view import MeasureView

_OPENING = 2000
_PARTS = {  # by the Penn Treebank's tags
    "nouns": ("NN", "NNS"),
    "names": ("NNP", "NNPS"),
    "present verbs": ("VB", "VBG", "VBP", "VBZ"),
    "past verbs": ("VBD", "VBN"),
    "modal verbs": ("MD",),
    "adjectives": ("JJ", "JJR", "JJS"),
    "adverbs": ("RB", "RBR", "RBS", "WRB"),
    "pronouns": ("PRP", "PRP$", "WP", "WP$"),
    "determiners": ("DT", "PDT", "WDT"),
    "prepositions": ("IN", "TO"),
    "conjunctions": ("CC",),
    "numbers": ("CD",),
}


class View(MeasureView):
    """How often a text uses each part of speech."""

    slow = True
    libraries = ("textblob",)

    @staticmethod
    def measure(texts: Sequence[str]) -> Floats:
        rows = np.empty((len(texts), len(_PARTS)), np.float32)
        for row, text in zip(rows, texts, strict=True):
            found = Counter(tag for _, tag in PatternTagger().tag(text[:_OPENING]))
            row[:] = [sum(found[tag] for tag in tags) for tags in _PARTS.values()]
        return rows


fit = View.fit
