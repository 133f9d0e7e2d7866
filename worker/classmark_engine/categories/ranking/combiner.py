"""Turns the signals for each shortlisted category into its probability, as held-out documents have taught."""

import warnings

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.ranking.index import NO_ITEM
from classmark_engine.categories.ranking.shortlist import MARGINS, Shortlists
from classmark_engine.categories.ranking.stored import Combiner, Network
from classmark_engine.categories.stored import MORE_LIKELY_THAN_NOT

_HIDDEN = 32
_BATCH, _STEPS, _MAX_EPOCHS = 512, 600, 60
_WRONG_PER_RIGHT = 4  # in the network's examples; the final scaling restores the true odds
_LEARNING_RATE = 0.008
_SCALING_SAMPLE = 100_000
_MIN_RIGHT = 200  # shortlisted labels, to fit the network
_MAX_ODDS = 30

# What is assumed until documents show otherwise, by column of the signals: the best match and the sharp vote
# of the neighbours, and the best match of the name's words and of its n-grams.
_PRIOR = {0: 3.0, 2: 3.0, 3: 5.0, 6: 4.0}
_PRIOR_BIAS = -6.0
_NAME_COSINE, _PRIOR_COSINE, _USUAL_COSINE = -2 - MARGINS, 6.0, 0.3  # with embeddings
_PRIOR_WEIGHT = 0.5  # of the squared distance from the prior, against the log loss


def combine(combiner: Combiner, listed: Shortlists, *, multi_label: bool) -> Floats:
    """Return the probability of each shortlisted category. It is at most a half without examples."""
    odds = listed.signals @ combiner["linear"][:-1] + combiner["linear"][-1]
    if network := combiner["network"]:
        odds = np.where(listed.taught, _apply(network, _inputs(listed)), odds)
    probabilities: Floats = 1 / (1 + np.exp(-odds.clip(-_MAX_ODDS, _MAX_ODDS)))
    np.minimum(probabilities, MORE_LIKELY_THAN_NOT, out=probabilities, where=~listed.taught)
    probabilities *= listed.categories != NO_ITEM
    if not multi_label:
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1)
    return probabilities


def fit_combiner(listed: Shortlists, right: Flags, *, embedded: bool) -> Combiner:
    """Fit the combiner on held-out shortlists. `right` marks the categories that are labels."""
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
    """Return each signal, and the best of its kind on the shortlist.

    A category's size is no input: held out, it would give the label away where all have the same size.
    """
    signals = listed.signals.copy()
    np.sqrt(signals[..., :-MARGINS].clip(0), out=signals[..., :-MARGINS])
    best = np.broadcast_to(signals.max(axis=1, keepdims=True), signals.shape)
    return np.concatenate([signals, best], axis=2)


def _apply(network: Network, inputs: Floats) -> Floats:
    """Return the network's log odds."""
    flat = inputs.reshape(-1, inputs.shape[-1])
    hidden = np.minimum(np.maximum(flat, network["lowest"]), network["highest"]) @ network["hidden_weights"]
    hidden += network["hidden_biases"]
    odds: Floats = np.maximum(hidden, 0, out=hidden) @ network["weights"] + np.float32(network["bias"])
    return odds.reshape(inputs.shape[:-1])


def _fit_network(inputs: Floats, right: Flags) -> Network:
    # Imported late, since serving needs no scikit-learn.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    chance = np.random.default_rng(0)
    drawn = right | (chance.random(len(right)) < _WRONG_PER_RIGHT * right.mean())
    kept = chance.permutation(np.flatnonzero(drawn))  # once, which is much quicker than for each batch
    sample = inputs[kept]
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.01)
    model = MLPClassifier(
        (_HIDDEN,),
        batch_size=min(_BATCH, len(sample)),
        learning_rate_init=_LEARNING_RATE,
        max_iter=min(_MAX_EPOCHS, 1 + _STEPS * _BATCH // len(sample)),
        shuffle=False,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit((sample - mean) / spread, right[kept])
    hidden_weights = model.coefs_[0] / spread[:, None]
    network = Network(
        lowest=sample.min(axis=0),
        highest=sample.max(axis=0),
        hidden_weights=hidden_weights,
        hidden_biases=model.intercepts_[0] - mean @ hidden_weights,
        weights=model.coefs_[1][:, 0],
        bias=float(model.intercepts_[1][0]),
    )
    odds = _apply(network, inputs[:_SCALING_SAMPLE])
    slope, offset = _fit_logistic(odds[:, None], right[:_SCALING_SAMPLE], np.array([1.0, 0.0]))
    network["weights"], network["bias"] = slope * network["weights"], float(slope * network["bias"] + offset)
    return network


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
