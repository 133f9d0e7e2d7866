import numpy as np

from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.hyperparameters import tune
from classmark_engine.categories.linear.learner import Hyperparameters, LinearLearner
from classmark_engine.categories.linear.term_matrix import TermMatrices
from tests.engine.categories.examples import noisy
from tests.engine.themes import THEMES


def test_the_search_drops_a_block_that_adds_nothing_but_needs_enough_documents():
    def tuned(count):
        themes = list(THEMES) * count
        texts = [f"{'hello ' * 32}{text}" for text in noisy(themes, 0)]  # all that `lead` reads is alike
        examples = Examples(texts, np.array(themes)[:, None] == list(THEMES), len(texts), multi_label=False)
        return tune(LinearLearner(TermMatrices(examples), start)).hyperparameters

    start = Hyperparameters({"words": 1.0, "lead": 0.1})
    assert tuned(10) == start
    assert tuned(50).blocks == {"words": 1.0}
