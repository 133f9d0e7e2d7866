"""GRUs over words and over sentences, with attention to each."""

from classmark_engine.categories.named.deep.method import DeepMethod
from classmark_engine.categories.named.deep.network import Architecture

METHOD = DeepMethod(Architecture("attention", bidirectional=True))
