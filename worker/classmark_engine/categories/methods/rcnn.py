"""A recurrent CNN: joins each word's embedding with its states in a bidirectional LSTM, and max-pools."""

from classmark_engine.categories.named.deep.method import DeepMethod
from classmark_engine.categories.named.deep.network import Architecture

METHOD = DeepMethod(Architecture("rcnn", bidirectional=True))
