"""An LSTM in each direction, pooled over the document."""

from classmark_engine.categories.named.deep.method import Deep
from classmark_engine.categories.named.deep.network import Shape

METHOD = Deep(Shape("lstm", both_ways=True))
