"""One starting recipe, adapted by validation within a fixed amount of work."""

import functools
from collections.abc import Sequence

import numpy as np

from classmark_engine.categories.linear.blocks import BLOCKS, field
from classmark_engine.categories.linear.learner import Learner, Recipe
from classmark_engine.categories.validation.calibration import fit_curve
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import words

_SHORT_TEXT = 400  # characters
_SMALL_CORPUS = 3000
_UNSPACED = 0.5  # words a character
_SAMPLE = 500
_PAGE_BLOCKS = {"title": 0.5, "headings": 0.5, "rest": 0.5, "url": 0.5, "url_grams": 1.0, "markup": 0.5}
_USUAL_FIELD = 0.2  # the share of documents that must have it

_FEWEST_WITNESSES = 200
_ENOUGH_WITNESSES = 4000
_WORK = 120_000_000  # see Learner.work; a second or two
_GAIN = 0.005  # of the loss; less is noise
_CHANGES = {  # the factors to try on each setting or block, the likeliest gains first
    "grams": (2, 0),
    "lead_grams": (2, 0.5),
    "purity_power": (0.4, 1.6),
    "cost": (0.3, 3),
    "pairs": (0.5, 1.5),
    "lead_pairs": (0.5, 1.5),
    "rarity_power": (0.5, 1.5),
    "lead": (2, 0),
    **dict.fromkeys(_PAGE_BLOCKS, (2, 0)),
}


def text_recipe(documents: Sequence[Content]) -> Recipe:
    """Runs of characters cost ten times what words do, so they go only where words are too few."""
    sample = _sample(documents)
    texts = list(map(body, sample))
    if np.median(list(map(len, texts))) <= _SHORT_TEXT:
        return Recipe({"words": 1.0, "pairs": 0.7, "lead_grams": 1.5})
    if len(words(texts).keys) > _UNSPACED * sum(map(len, texts)):
        return Recipe({"words": 1.0, "pairs": 1.0, "lead": 0.5, "lead_grams": 1.0})
    blocks = {"words": 1.0, "lead_pairs": 0.7, "lead": 0.5}
    return Recipe(blocks | {"grams": 1.0} if len(documents) <= _SMALL_CORPUS else blocks)


def page_recipe(recipe: Recipe, documents: Sequence[Content]) -> Recipe | None:
    """The recipe with the fields that these documents have, if any."""
    sample = _sample(documents)
    blocks = {
        block: share
        for block, share in _PAGE_BLOCKS.items()
        if np.mean([bool(field(page, str(BLOCKS[block].field))) for page in sample]) >= _USUAL_FIELD
    }
    return recipe._replace(blocks={**recipe.blocks, **blocks}) if blocks else None


def adapt(recipe: Recipe, learner: Learner) -> Recipe:
    """Try one change at a time, and keep each that lowers the held-out log loss."""
    examples = learner.examples
    if len(examples.witnesses) < _FEWEST_WITNESSES:
        return recipe
    folds = examples.folds[: 1 + len(examples.folds) * _ENOUGH_WITNESSES // examples.labelled]
    rows = examples.witnesses[np.any(folds, axis=0)[examples.witnesses]]
    trials = _WORK // max(1, len(folds) * learner.work(recipe))
    if trials < 2:
        return recipe

    def loss(candidate: Recipe) -> float:
        raw = examples.held_out(functools.partial(learner.scores, candidate), folds)
        return fit_curve(raw, examples, rows)[1]

    best, trials = loss(recipe), trials - 1
    for setting, factors in _CHANGES.items():
        if setting not in (*recipe._fields, *recipe.blocks):
            continue
        for factor in factors[:trials]:
            candidate, trials = _changed(recipe, setting, factor), trials - 1
            slack = _GAIN if factor == 0 else -_GAIN  # a block must earn its cost at serving
            if (found := loss(candidate)) < best * (1 + slack):
                recipe, best = candidate, found
                break
    return recipe


def _sample(documents: Sequence[Content]) -> Sequence[Content]:
    return documents[:: 1 + len(documents) // _SAMPLE]


def _changed(recipe: Recipe, setting: str, factor: float) -> Recipe:
    if setting not in recipe.blocks:
        return recipe._replace(**{setting: round(getattr(recipe, setting) * factor, 3)})
    blocks = {**recipe.blocks, setting: round(recipe.blocks[setting] * factor, 3)}
    return recipe._replace(blocks={block: share for block, share in blocks.items() if share})
