"""What the names in `features` ask of a view."""

from collections.abc import Sequence
from dataclasses import dataclass

from classmark_engine.contract import EngineError
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.splitter import Splitter, Stems, Unit, splitter_for
from classmark_engine.features.weightings import WEIGHTINGS, LabelMatrix

WORD_OPTIONS = frozenset({"stop-words", "stems", "porter"})

_FEW_DOCUMENTS = 1000  # up to here, even a term of one document may be all that marks a category


@dataclass(frozen=True)
class Choices:
    names: frozenset[str]  # only those that the view heeds
    stop_words: Sequence[str]
    truth: LabelMatrix | None

    @property
    def weighting(self) -> str:
        return min(self.names & WEIGHTINGS.keys(), default="tfidf")

    def splitter(self, texts: Sequence[str], unit: Unit, *, topical: bool = False) -> Splitter:
        """A `topical` one drops stop words, numbers and single characters, whatever was chosen."""
        stems: Stems = "snowball" if "stems" in self.names else "porter" if "porter" in self.names else None
        common = "stop-words" not in self.names and not topical
        return splitter_for(
            texts, unit, common=common, stop_words=self.stop_words, stems=stems, readable=topical
        )

    def lexicon(self, texts: Sequence[str], unit: Unit, most: int, *, topical: bool = False) -> Lexicon:
        splitter = self.splitter(texts, unit, topical=topical)
        if "hashed" in self.names:
            return Lexicon(splitter, None)
        lexicon = Lexicon.learn(texts, splitter, 1 + (len(texts) > _FEW_DOCUMENTS), most)
        if not lexicon.width:
            raise EngineError("The documents have no terms to learn from. Add documents with more text.")
        return lexicon
