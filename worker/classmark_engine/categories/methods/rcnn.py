"""Each word's embedding between its contexts from an LSTM, pooled over the document."""

from classmark_engine.categories.named.deep.method import DeepMethod
from classmark_engine.categories.named.deep.network import Architecture

METHOD = DeepMethod(Architecture("rcnn", bidirectional=True))
