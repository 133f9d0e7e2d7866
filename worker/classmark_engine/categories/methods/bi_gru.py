"""A GRU in each direction, pooled over the document."""

from classmark_engine.categories.named.deep.method import Deep
from classmark_engine.categories.named.deep.network import Shape

METHOD = Deep(Shape("gru", both_ways=True))
