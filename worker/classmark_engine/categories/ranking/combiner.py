"""Turns each shortlisted category's signals into a probability, by a model fitted on held-out documents."""

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.ranking.index import NO_ITEM
from classmark_engine.categories.ranking.shortlist import MARGINS, Shortlists
from classmark_engine.categories.ranking.stored import Combiner, Network
from classmark_engine.categories.stored import MORE_LIKELY_THAN_NOT
from classmark_engine.compiled import compiled_with_folder

_HIDDEN = 32
_BATCH, _STEPS, _MAX_EPOCHS = 512, 600, 60
_WRONG_PER_RIGHT = 4  # negatives are subsampled to about this ratio; a final rescaling corrects the odds
_LEARNING_RATE = 0.008  # it falls to 0 over the second half of the steps
_MEAN_DECAY, _SQUARE_DECAY, _INITIAL_WEIGHT = 0.9, 0.999, 0.3
_SCALING_SAMPLE = 100_000
_MIN_RIGHT = 200  # shortlisted labels, to fit the network
_MAX_ODDS = 30
_CACHED_ROWS = 1024  # whose hidden units fit the processor's cache

# The logistic regression's prior weights, by column of the signals: the neighbours' best match and their vote
# that favours the nearest, and the best match of the name's words and of its n-grams.
_PRIOR = {0: 3.0, 2: 3.0, 3: 5.0, 6: 4.0}
_PRIOR_BIAS = -6.0
_NAME_COSINE, _PRIOR_COSINE, _USUAL_COSINE = -2 - MARGINS, 6.0, 0.3  # with embeddings
_PRIOR_WEIGHT = 0.5  # of the squared distance from the prior, against the log loss


def combine(combiner: Combiner, listed: Shortlists, *, multi_label: bool) -> Floats:
    """Return the probability of each shortlisted category, as documents x places.

    A category that has no training documents is capped at one half, and an empty place gets 0.
    """
    odds = listed.signals @ combiner["linear"][:-1] + combiner["linear"][-1]
    if network := combiner["network"]:
        odds = np.where(listed.taught, _apply(network, _inputs(listed)), odds)
    probabilities = _sigmoid(odds)
    np.minimum(probabilities, MORE_LIKELY_THAN_NOT, out=probabilities, where=~listed.taught)
    probabilities *= listed.categories != NO_ITEM
    if not multi_label:
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1)
    return probabilities


def fit_combiner(listed: Shortlists, right: Flags, *, embedded: bool) -> Combiner:
    """Fit the combiner on held-out shortlists.

    `right` marks the places that hold a true label. `embedded` says that the signals include cosines of
    embeddings.
    """
    filled = listed.categories != NO_ITEM
    taught, network = filled & listed.taught, None
    if min(np.count_nonzero(right & taught), np.count_nonzero(~right & taught)) >= _MIN_RIGHT:
        network = _fit_network(_inputs(listed)[taught], right[taught])
        filled &= ~taught
    prior = np.zeros(listed.signals.shape[2] + 1)
    prior[list(_PRIOR)], prior[-1] = list(_PRIOR.values()), _PRIOR_BIAS
    if embedded:
        prior[_NAME_COSINE - 1], prior[-1] = _PRIOR_COSINE, _PRIOR_BIAS - _PRIOR_COSINE * _USUAL_COSINE
    if network is None and not right.any():  # every category's only example was held out, which shows nothing
        filled[:] = False
    linear = _fit_logistic(listed.signals[filled], right[filled], prior)
    return Combiner(network=network, linear=linear)


def _inputs(listed: Shortlists) -> Floats:
    """Return the network's inputs for each place: its signals, then each signal's maximum on the shortlist.

    Signals other than the SVM margins are square-rooted. A category's size is not an input: where all have
    the same size, the held-out document's own category would be the smaller one, and give the label away.
    """
    inputs = np.empty((*listed.categories.shape, 2 * listed.signals.shape[2]), np.float32)
    _fill_inputs(listed.signals, inputs)
    return inputs


@compiled_with_folder
def _fill_inputs(signals: Floats, inputs: Floats) -> None:
    _, places, kinds = signals.shape
    for row in range(len(signals)):
        for kind in range(kinds):
            best = np.float32(-np.inf)
            for place in range(places):
                value = signals[row, place, kind]
                if kind < kinds - MARGINS:
                    value = np.sqrt(max(value, np.float32(0)))
                inputs[row, place, kind], best = value, max(best, value)
            inputs[row, :, kinds + kind] = best


def _apply(network: Network, inputs: Floats) -> Floats:
    """Return the network's log odds."""
    flat = inputs.reshape(-1, inputs.shape[-1])
    odds = np.empty(len(flat), np.float32)
    for first in range(0, len(flat), _CACHED_ROWS):
        some = np.maximum(flat[first : first + _CACHED_ROWS], network["lowest"])
        hidden = np.minimum(some, network["highest"], out=some) @ network["hidden_weights"]
        hidden += network["hidden_biases"]
        odds[first : first + _CACHED_ROWS] = np.maximum(hidden, 0, out=hidden) @ network["weights"]
    return odds.reshape(inputs.shape[:-1]) + np.float32(network["bias"])


def _fit_network(inputs: Floats, right: Flags) -> Network:
    chance = np.random.default_rng(0)
    drawn = right | (chance.random(len(right)) < _WRONG_PER_RIGHT * right.mean())
    kept = chance.permutation(np.flatnonzero(drawn))  # once, which is much quicker than for each batch
    sample = inputs[kept]
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.01)
    hidden, output = _descend((sample - mean) / spread, right[kept], chance)
    hidden_weights = hidden[:-1] / spread[:, None]
    network = Network(
        lowest=sample.min(axis=0),
        highest=sample.max(axis=0),
        hidden_weights=hidden_weights,
        hidden_biases=hidden[-1] - mean @ hidden_weights,
        weights=output[:-1].copy(),
        bias=float(output[-1]),
    )
    odds = _apply(network, inputs[:_SCALING_SAMPLE])
    slope, offset = _fit_logistic(odds[:, None], right[:_SCALING_SAMPLE], np.array([1.0, 0.0]))
    network["weights"], network["bias"] = slope * network["weights"], float(slope * network["bias"] + offset)
    return network


def _descend(inputs: Floats, right: Flags, chance: np.random.Generator) -> tuple[Floats, Floats]:
    """Minimise the log loss by Adam. Return the hidden and the output weights, each with its biases last.

    scikit-learn's `MLPClassifier` does the same, but spends most of its time on checks at this size.
    """
    table = np.c_[inputs, np.ones(len(inputs), np.float32)]
    split = table.shape[1] * _HIDDEN
    weights = chance.uniform(-_INITIAL_WEIGHT, _INITIAL_WEIGHT, split + _HIDDEN + 1).astype(np.float32)
    hidden, output = weights[:split].reshape(-1, _HIDDEN), weights[split:]
    gradient, mean, square = np.zeros((3, len(weights)), np.float32)
    firsts = [*range(0, len(table), _BATCH)] * min(_MAX_EPOCHS, 1 + _STEPS * _BATCH // len(table))
    for step, first in enumerate(firsts, 1):
        batch = table[first : first + _BATCH]
        units = np.maximum(batch @ hidden, 0)
        errors = (_sigmoid(units @ output[:-1] + output[-1]) - right[first : first + _BATCH]) / _BATCH
        gradient[:split] = (((batch.T * errors) @ (units > 0).astype(np.float32)) * output[:-1]).ravel()
        gradient[split:-1], gradient[-1] = errors @ units, errors.sum()
        mean += (1 - _MEAN_DECAY) * (gradient - mean)
        square += (1 - _SQUARE_DECAY) * (gradient * gradient - square)
        rate = _LEARNING_RATE * (1 - _SQUARE_DECAY**step) ** 0.5 / (1 - _MEAN_DECAY**step)
        weights -= rate * min(1, 2 - 2 * step / len(firsts)) * mean / (np.sqrt(square) + 1e-8)
    return hidden, output


def _sigmoid(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-odds.clip(-_MAX_ODDS, _MAX_ODDS))))


def _fit_logistic(inputs: Floats, right: Flags, prior: np.ndarray) -> Floats:
    """Fit a logistic regression whose weights, with the bias last, are drawn towards `prior`."""
    from scipy.optimize import minimize
    from scipy.special import expit

    table = np.c_[inputs, np.ones(len(inputs))]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, distance = table @ weights, weights - prior
        value = np.logaddexp(0, odds).sum() - odds @ right + _PRIOR_WEIGHT * distance @ distance
        return value, (expit(odds) - right) @ table + 2 * _PRIOR_WEIGHT * distance

    return np.asarray(minimize(loss, prior, jac=True, method="L-BFGS-B").x, np.float32)
