"""One network for all the deep methods: embeddings, a choice of encoder, pooling, and a linear layer.

Passages are padded to one shape, whatever else is in the batch, so a document always scores the same.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

EMBEDDING = 64
_STATE = 96  # the size of a word's vector after the encoder
_INITIAL_SPREAD = 0.1
_EXCLUDED = -1e4


class Architecture(NamedTuple):
    """Which layers encode the words, and whether a recurrent one reads in both directions."""

    encoder: Literal["cnn", "lstm", "gru", "rcnn", "attention"]
    bidirectional: bool = False


class Network(nn.Module):
    """A text classifier over passages of word numbers, in any `Architecture`."""

    def __init__(self, architecture: Architecture, words: int, embedding: int, categories: int) -> None:
        super().__init__()
        self.kind = architecture.encoder
        self.embeddings = nn.Embedding(words + 1, embedding, padding_idx=0)
        nn.init.normal_(self.embeddings.weight[1:], std=_INITIAL_SPREAD)
        self.encoder: nn.Module
        if self.kind == "cnn":
            self.encoder = nn.Conv1d(embedding, _STATE, 3, padding=1)
        else:
            self.encoder = _recurrent(
                nn.GRU if self.kind in ("gru", "attention") else nn.LSTM, embedding, architecture
            )
        if self.kind == "rcnn":
            self.joiner = nn.Linear(_STATE + embedding, _STATE)
        if self.kind == "attention":
            self.sentence_encoder = _recurrent(nn.GRU, _STATE, architecture)
            self.word_attention, self.sentence_attention = _attention(), _attention()
        self.output = nn.Linear(_STATE, categories)

    def forward(self, table: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the scores for a table of passages, and the attention that each of its words got, if any."""
        used = table.any(dim=2)
        used[:, 0] = True
        words = table[used]
        states = self._encode(self.embeddings(words))
        if self.kind != "attention":
            peaks = (states * (words > 0)[..., None]).max(dim=1).values
            return self.output(_by_document(peaks, used).max(dim=1).values), None
        sentences, to_words = _attend(self.word_attention, states, words > 0)
        sentences = _by_document(sentences, used)
        states = sentences + self.sentence_encoder(sentences)[0]
        documents, to_sentences = _attend(self.sentence_attention, states, used)
        return self.output(documents), _by_document(to_words, used) * to_sentences[..., None]

    def _encode(self, embedded: Tensor) -> Tensor:
        states: Tensor = self.encoder(embedded.mT).mT if self.kind == "cnn" else self.encoder(embedded)[0]
        if self.kind == "rcnn":
            states = self.joiner(torch.cat([states, embedded], dim=2)).tanh()
        return states


def _recurrent(cell: type[nn.GRU | nn.LSTM], inputs: int, architecture: Architecture) -> nn.Module:
    return cell(
        inputs,
        _STATE // (1 + architecture.bidirectional),
        batch_first=True,
        bidirectional=architecture.bidirectional,
    )


def _attention() -> nn.Module:
    return nn.Sequential(nn.Linear(_STATE, _STATE // 3), nn.Tanh(), nn.Linear(_STATE // 3, 1, bias=False))


def _attend(attention: nn.Module, states: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    shares = attention(states)[..., 0].masked_fill(~present, _EXCLUDED).softmax(dim=1)
    return (shares[..., None] * states).sum(dim=1), shares


def _by_document(passages: Tensor, used: Tensor) -> Tensor:
    return passages.new_zeros(*used.shape, passages.shape[1]).index_put((used,), passages)
