"""A BERT token classifier's forward pass, straight from its weights."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

_EPSILON = 1e-12


class TokenClassifier:
    """Runs a BERT model that tags tokens, with PyTorch alone."""

    def __init__(self, weights: Path, layers: int, heads: int) -> None:
        self._weights, self._layers, self._heads = load_file(weights), layers, heads

    @torch.inference_mode()
    def classify(self, ids: Sequence[int]) -> list[int]:
        """Return the number of the best tag for each token id."""
        word, position, kind = (
            self._weights[f"bert.embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        states = self._normalize("bert.embeddings", word[list(ids)] + position[: len(ids)] + kind[0])
        for number in range(self._layers):
            layer = f"bert.encoder.layer.{number}"
            states = self._add_residual(f"{layer}.attention.output", states, self._attend(layer, states))
            widened = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._add_residual(f"{layer}.output", states, widened)
        return self._linear("classifier", states).argmax(dim=1).tolist()

    def _attend(self, layer: str, states: Tensor) -> Tensor:
        query, key, value = (
            self._linear(f"{layer}.attention.self.{name}", states)
            .view(len(states), self._heads, -1)
            .transpose(0, 1)
            for name in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(query, key, value).transpose(0, 1).flatten(1)

    def _add_residual(self, name: str, states: Tensor, change: Tensor) -> Tensor:
        return self._normalize(name, states + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, *self._weight_and_bias(name))

    def _normalize(self, name: str, states: Tensor) -> Tensor:
        return functional.layer_norm(
            states, states.shape[1:], *self._weight_and_bias(f"{name}.LayerNorm"), _EPSILON
        )

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
