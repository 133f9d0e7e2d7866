"""Convolutions over three words at a time, pooled over the document."""

from classmark_engine.categories.named.deep.method import DeepMethod
from classmark_engine.categories.named.deep.network import Architecture

METHOD = DeepMethod(Architecture("cnn"))
