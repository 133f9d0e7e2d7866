"""The weightings and options in the `features` setting, as one view is given them."""

from collections.abc import Sequence
from dataclasses import dataclass

from classmark_engine.contract import EngineError
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.splitter import Splitter, Stems, Unit, fit_splitter
from classmark_engine.features.weightings import WEIGHTINGS, LabelMatrix

WORD_OPTIONS = frozenset({"stop-words", "stems", "porter"})

_FEW_DOCUMENTS = 1000  # up to here, terms of a single document are kept: they may be a category's only sign


@dataclass(frozen=True)
class ViewOptions:
    """The options with which one view is fitted."""

    names: frozenset[str]  # only those that the view supports
    stop_words: Sequence[str]
    truth: LabelMatrix | None

    @property
    def weighting(self) -> str:
        return min(self.names & WEIGHTINGS.keys(), default="tfidf")

    def splitter(self, texts: Sequence[str], unit: Unit, *, topical: bool = False) -> Splitter:
        """Fit a splitter with these options. With `topical`, it drops stop words, numbers and codes."""
        stems: Stems = "snowball" if "stems" in self.names else "porter" if "porter" in self.names else None
        keep_stop_words = "stop-words" not in self.names and not topical
        return fit_splitter(
            texts,
            unit,
            keep_stop_words=keep_stop_words,
            stop_words=self.stop_words,
            stems=stems,
            readable=topical,
        )

    def lexicon(self, texts: Sequence[str], unit: Unit, max_terms: int, *, topical: bool = False) -> Lexicon:
        """Learn a lexicon of the texts with these options, or raise an error if they have no terms."""
        splitter = self.splitter(texts, unit, topical=topical)
        if "hashed" in self.names:
            return Lexicon(splitter, None)
        lexicon = Lexicon.learn(texts, splitter, 1 + (len(texts) > _FEW_DOCUMENTS), max_terms)
        if not lexicon.width:
            raise EngineError("The documents have no terms to learn from. Add documents with more text.")
        return lexicon
