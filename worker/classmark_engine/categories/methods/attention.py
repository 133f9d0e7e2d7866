"""GRUs over words and over sentences, with attention to each."""

from classmark_engine.categories.named.deep.method import Deep
from classmark_engine.categories.named.deep.network import Shape

METHOD = Deep(Shape("attention", both_ways=True))
