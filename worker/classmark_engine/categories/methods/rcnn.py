"""Each word's embedding between its contexts from an LSTM, pooled over the document."""

from classmark_engine.categories.named.deep.method import Deep
from classmark_engine.categories.named.deep.network import Shape

METHOD = Deep(Shape("rcnn", both_ways=True))
