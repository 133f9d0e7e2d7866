"""Chooses the default model's hyperparameters: a starting point, and a search with a fixed budget of work."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.categories.linear.blocks import BLOCKS, read_field
from classmark_engine.categories.linear.learner import Hyperparameters, LinearLearner
from classmark_engine.categories.validation.calibration import fit_curve
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import words

_SHORT_TEXT = 400  # characters
_SMALL_CORPUS = 3000
_UNSPACED = 0.5  # words per character, above which a script has no spaces
_SAMPLE_SIZE = 500
_PAGE_BLOCKS = {"title": 0.5, "headings": 0.5, "rest": 0.5, "url": 0.5, "url_grams": 1.0, "markup": 0.5}
_MIN_FIELD_SHARE = 0.2  # of the documents, that must have a field for it to be read

_MIN_VALIDATION_ROWS = 200
_ENOUGH_VALIDATION_ROWS = 4000
_BUDGET = 120_000_000  # in the unit of LinearLearner.fit_cost; a second or two
_SHORT_TEXT_BUDGET = 60_000_000  # lower, since the rest of a training on short texts is quicker too
_LARGE_CORPUS, _LARGE_CATEGORY = 10_000, 1000  # examples; with so many, only the regularization is searched
_MIN_GAIN = 0.005  # of the loss; less is noise
_FACTORS: dict[
    str, tuple[float, ...]
] = {  # to try on each hyperparameter or block, the likeliest gains first
    "grams": (2, 0),
    "lead_grams": (2, 0.5),
    "purity_power": (0.4, 1.6),
    "cost": (0.3, 3),
    "short_grams": (2, 0.5),
    "pairs": (0.5, 1.5),
    "lead_pairs": (0.5, 1.5),
    "idf_power": (0.5, 1.5),
    "lead": (2, 0),
    **dict.fromkeys(_PAGE_BLOCKS, (2, 0)),
}


def initial_hyperparameters(documents: Sequence[Content]) -> Hyperparameters:
    """Return the starting point for a head that reads only the body, by the texts' length and script.

    Character n-grams cost ten times what words do, so they are used only where words are too few.
    """
    texts = list(map(body, _sample(documents)))
    if np.median(list(map(len, texts))) <= _SHORT_TEXT:
        return Hyperparameters({"words": 1.0, "pairs": 0.7, "short_grams": 1.5})
    if len(words(texts).keys) > _UNSPACED * sum(map(len, texts)):
        return Hyperparameters({"words": 1.0, "pairs": 1.0, "lead": 0.5, "lead_grams": 1.0})
    blocks = {"words": 1.0, "lead_pairs": 0.7, "lead": 0.5}
    return Hyperparameters(blocks | {"grams": 1.0} if len(documents) <= _SMALL_CORPUS else blocks)


def add_page_blocks(base: Hyperparameters, documents: Sequence[Content]) -> Hyperparameters | None:
    """Add a block for each page field that enough of the documents have. Return None if there is none."""
    sample = _sample(documents)
    blocks = {
        block: share
        for block, share in _PAGE_BLOCKS.items()
        if np.mean([bool(read_field(page, str(BLOCKS[block].field))) for page in sample]) >= _MIN_FIELD_SHARE
    }
    return base._replace(blocks={**base.blocks, **blocks}) if blocks else None


def tune(learner: LinearLearner) -> LinearLearner:
    """Change one hyperparameter at a time, and keep each change that lowers the held-out log loss."""
    examples = learner.matrices.examples
    if len(examples.calibration_rows) < _MIN_VALIDATION_ROWS:
        return learner
    folds = examples.folds[: 1 + len(examples.folds) * _ENOUGH_VALIDATION_ROWS // examples.labelled]
    rows = examples.calibration_rows[np.any(folds, axis=0)[examples.calibration_rows]]
    budget = _SHORT_TEXT_BUDGET if "short_grams" in learner.hyperparameters.blocks else _BUDGET
    trials = budget // max(1, len(folds) * learner.fit_cost())
    if trials < 2:
        return learner

    def log_loss(candidate: LinearLearner) -> float:
        return fit_curve(examples.cross_validate(candidate.held_out_scores, folds), examples, rows)[1]

    best_loss, trials = log_loss(learner), trials - 1
    is_large = examples.labelled > max(_LARGE_CORPUS, _LARGE_CATEGORY * examples.truth.shape[1])
    for name, factors in ({"cost": (0.3,)} if is_large else _FACTORS).items():
        if name not in (*Hyperparameters._fields, *learner.hyperparameters.blocks):
            continue
        for factor in factors[:trials]:
            candidate = LinearLearner(learner.matrices, _multiply(learner.hyperparameters, name, factor))
            trials -= 1
            slack = _MIN_GAIN if factor == 0 else -_MIN_GAIN  # dropping a block also makes serving faster
            if (loss := log_loss(candidate)) < best_loss * (1 + slack):
                learner, best_loss = candidate, loss
                break
    return learner


def _sample(documents: Sequence[Content]) -> Sequence[Content]:
    return documents[:: 1 + len(documents) // _SAMPLE_SIZE]


def _multiply(base: Hyperparameters, name: str, factor: float) -> Hyperparameters:
    """Multiply one hyperparameter, or one block's share. A block whose share becomes zero is dropped."""
    if name not in base.blocks:
        return base._replace(**{name: round(getattr(base, name) * factor, 3)})
    blocks = {**base.blocks, name: round(base.blocks[name] * factor, 3)}
    return base._replace(blocks={block: share for block, share in blocks.items() if share})
