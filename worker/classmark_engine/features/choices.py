"""What the names in `features` ask of the views."""

from collections.abc import Sequence
from dataclasses import dataclass

from classmark_engine.contract import EngineError
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.splitter import Stems, Unit, splitter_for
from classmark_engine.features.weightings import WEIGHTINGS, Truth

_FEW_DOCUMENTS = 1000  # up to here, even a term of one document may be all that marks a category


@dataclass(frozen=True)
class Choices:
    names: Sequence[str]
    stop_words: Sequence[str] = ()
    truth: Truth | None = None

    @property
    def weighting(self) -> str:
        return next((name for name in self.names if name in WEIGHTINGS), "tfidf")

    def lexicon(self, texts: Sequence[str], unit: Unit, most: int, *, topical: bool = False) -> Lexicon:
        """A `topical` one has no stop words, numbers or single characters, whatever was chosen."""
        stems: Stems = "snowball" if "stems" in self.names else "porter" if "porter" in self.names else None
        common = "stop-words" not in self.names and not topical
        splitter = splitter_for(
            texts, unit, common=common, stop_words=self.stop_words, stems=stems, readable=topical
        )
        lexicon = Lexicon.learn(texts, splitter, 1 + (len(texts) > _FEW_DOCUMENTS), most)
        if not lexicon.width:
            raise EngineError("The documents have no words to learn from. Add documents with more text.")
        return lexicon
