"""Trains a network within a fixed amount of work."""

import math

import numpy as np
import torch
from torch.nn import functional

from classmark_engine.categories.named.deep.network import Network
from classmark_engine.categories.named.method import TrainingData

_BATCH_SIZE = 32
_EPOCHS = 3
_MIN_STEPS, _MAX_STEPS = 60, 4000
_RATES = 0.05, 0.005  # for the embeddings, each of which is seldom used, and for the layers
_WORD_DROPOUT = 0.15  # at each step, so that no single word decides
_SMOOTHING = 0.1


def train_network(network: Network, data: TrainingData) -> None:
    """Train the network in place with Adam, a falling learning rate, word dropout and label smoothing."""
    table = torch.tensor(data.rows)
    weights = torch.tensor(data.weights).sqrt()  # or one rare example would dominate its batch
    truth = torch.tensor(data.truth, dtype=torch.float32)
    count = len(truth)
    steps = int(np.clip(_EPOCHS * count // _BATCH_SIZE, _MIN_STEPS, _MAX_STEPS))
    order = torch.cat([torch.randperm(count) for _ in range(math.ceil(steps * _BATCH_SIZE / count))])
    if data.multi_label:
        network.output.bias.data = truth.mean(dim=0).logit()
    embeddings, *layers = network.parameters()
    optimizer = torch.optim.Adam([{"params": [embeddings]}, {"params": layers}], fused=True)
    for step, rows in enumerate(torch.split(order, min(_BATCH_SIZE, count))[:steps]):
        for group, rate in zip(optimizer.param_groups, _RATES, strict=True):
            group["lr"] = rate * (1 - step / steps)
        batch = table[rows]
        scores, _ = network(batch * (torch.rand(batch.shape) > _WORD_DROPOUT))
        wanted = truth[rows]
        losses = functional.cross_entropy(scores, wanted, reduction="none", label_smoothing=_SMOOTHING)
        if data.multi_label:  # the first loss ranks the labels, and this one places the threshold
            losses += functional.binary_cross_entropy_with_logits(scores, wanted, reduction="none").sum(1)
        optimizer.zero_grad()
        torch.autograd.backward((losses * weights[rows]).mean())
        optimizer.step()
