"""GRUs over words and over sentences, with attention to each."""

from classmark_engine.categories.deep.method import Deep
from classmark_engine.categories.deep.network import Shape

METHOD = Deep(Shape("attention", both_ways=True))
