"""Converts a BERT-style sentence-transformers model into an 8-bit network for ONNX Runtime.

Only JSON and safetensors files are read, and the graph is built here, so a model cannot run code of its own.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
import onnx
from huggingface_hub import metadata_load
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors import safe_open

from classmark_engine.arrays import Floats
from classmark_engine.encoder.networks import (
    NETWORK,
    SETTINGS,
    TOKEN_TABLE,
    ConvertedNetwork,
    NetworkSettings,
)
from classmark_engine.encoder.tokenization import convert_tokenizer

FindFile = Callable[[str], Path]
"""Returns the path of one of a model's files, given its name in the model's repository."""

_MAX_TOKENS = 512
_SMALL_DIMENSIONS, _MAX_DIMENSIONS = 384, 1024
_MAX_WEIGHT = 63  # quantized to seven bits: with eight, sums overflow on x86 processors that lack VNNI
_CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_MPNET_NAMES = {  # MPNet's names for BERT's tensors
    "attention.self.query": "attention.attn.q",
    "attention.self.key": "attention.attn.k",
    "attention.self.value": "attention.attn.v",
    "attention.output.dense": "attention.attn.o",
    "attention.output.LayerNorm": "attention.LayerNorm",
}
_T = TypeVar("_T")


class _Config(msgspec.Struct):
    """What is read of `config.json`. Values that the graph does not implement fail to decode."""

    model_type: Literal["bert", "camembert", "mpnet", "roberta", "xlm-roberta"]
    num_hidden_layers: int
    num_attention_heads: int
    hidden_size: int
    max_position_embeddings: int
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 0

    @property
    def first_position(self) -> int:
        return 0 if self.model_type == "bert" else self.pad_token_id + 1


class _Module(msgspec.Struct):
    type: str


class _SentenceConfig(msgspec.Struct):
    max_seq_length: int | None = None
    do_lower_case: bool = False


class _TokenizerConfig(msgspec.Struct):
    model_max_length: float = _MAX_TOKENS


def convert(find: FindFile, target: Path) -> None:
    """Write the files of a `ConvertedNetwork` into the folder `target`, and check that they run."""
    config = _read_json(find, "config.json", _Config)
    (target / SETTINGS).write_bytes(msgspec.json.encode(_read_settings(find, config)))
    convert_tokenizer(find("tokenizer.json"), target)
    with safe_open(find("model.safetensors"), "numpy") as weights:
        graph = _GraphBuilder(config, weights)
        np.save(target / TOKEN_TABLE, graph.weight("embeddings.word_embeddings.weight", np.float16))
        onnx.save(graph.build(), target / NETWORK, save_as_external_data=True, location="weights.bin")
    if not np.isfinite(ConvertedNetwork(target)("A short text.")).all():
        raise ValueError("its embeddings are not numbers")


def _read_json(find: FindFile, file: str, schema: type[_T]) -> _T:
    return msgspec.json.decode(find(file).read_bytes(), type=schema)


def _read_settings(find: FindFile, config: _Config) -> NetworkSettings:
    modules = [_module_name(module.type) for module in _read_json(find, "modules.json", list[_Module])]
    if modules not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise ValueError(f"its modules are {', '.join(modules)}")
    if config.hidden_size > _MAX_DIMENSIONS:
        raise ValueError(f"its embeddings have over {_MAX_DIMENSIONS} dimensions")
    pooling = _read_json(find, "1_Pooling/config.json", dict[str, Any])
    modes = [key.removeprefix("pooling_mode_") for key in pooling if "pooling_mode_" in key and pooling[key]]
    mode = pooling.get("pooling_mode") or " and ".join(modes)  # newer releases name it in one key
    if mode not in ("mean", "mean_tokens", "cls", "cls_token"):
        raise ValueError(f"its pooling is {mode}")
    sentence = _read_json(find, "sentence_bert_config.json", _SentenceConfig)
    positions = config.max_position_embeddings - config.first_position
    return NetworkSettings(
        max_tokens=int(min(sentence.max_seq_length or _read_tokenizer_limit(find), _MAX_TOKENS, positions)),
        lowercase=sentence.do_lower_case,
        pooling="cls" if mode.startswith("cls") else "mean",
        languages=_read_languages(find),
    )


def _read_tokenizer_limit(find: FindFile) -> float:
    """Return the token limit in `tokenizer_config.json`, where newer models have it."""
    try:
        return _read_json(find, "tokenizer_config.json", _TokenizerConfig).model_max_length
    except FileNotFoundError:
        return _MAX_TOKENS


def _module_name(path: str) -> str:
    """Return the class name of a sentence-transformers module, or the whole dotted path of any other."""
    return path.rpartition(".")[2] if path.startswith("sentence_transformers.") else path


def _read_languages(find: FindFile) -> list[str]:
    """Return the ISO 639-1 codes of the languages that the model's card lists."""
    try:
        metadata = metadata_load(find("README.md")) or {}
    except FileNotFoundError:
        return []
    listed = [metadata.get(key) or [] for key in ("language", "language_bcp47")]
    tags = [str(tag) for value in listed for tag in (value if isinstance(value, list) else [value])]
    codes = {tag[:2].lower() for tag in tags if re.fullmatch(r"\w\w(-.+)?", tag)}
    if "nb" in codes or "False" in tags:  # Bokmål is identified as `no`, which YAML reads as false
        codes.add("no")
    return sorted(codes)


class _GraphBuilder:
    """Builds BERT's graph for one text: from its token vectors and their positions to its hidden states."""

    def __init__(self, config: _Config, weights: Any) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def weight(self, name: str, dtype: type = np.float32) -> Floats:
        """Return one of the model's tensors, given its name in BERT."""
        if self._config.model_type == "mpnet":
            for usual, own in _MPNET_NAMES.items():
                name = name.replace(usual, own)
        return np.asarray(self._weights.get_tensor(name), dtype)

    def build(self) -> onnx.ModelProto:
        """Return the whole network."""
        table = self.weight("embeddings.position_embeddings.weight")[self._config.first_position :]
        attention_bias = ""  # an input without a name is left out
        if self._config.model_type == "mpnet":
            attention_bias = self._relative_position_bias()
        else:
            table = table + self.weight("embeddings.token_type_embeddings.weight")[0]
        positions = self._node("Gather", self._constant(table), "positions")
        states = self._add_and_normalize("embeddings", "tokens", positions)
        for number in range(self._config.num_hidden_layers):
            states = self._layer(f"encoder.layer.{number}", states, attention_bias)
        shape: list[int | str] = [1, "length", self._config.hidden_size]
        inputs = [
            helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, shape),
            helper.make_tensor_value_info("positions", onnx.TensorProto.INT64, shape[:2]),
        ]
        output = helper.make_tensor_value_info(states, onnx.TensorProto.FLOAT, shape)
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _relative_position_bias(self) -> str:
        """Add MPNet's bias for each head and pair of tokens, which depends on how far apart they are.

        Each direction has 16 buckets: eight for the distances up to 7, and eight that widen up to 128.
        """
        offsets = np.r_[:_MAX_TOKENS, -_MAX_TOKENS:0]  # a negative index counts from the end
        distances = np.abs(offsets)
        far = 8 + (2 * np.log2(np.maximum(distances, 8) / 8)).astype(int)
        buckets = np.where(distances < 8, distances, np.minimum(far, 15)) + 16 * (offsets > 0)
        by_offset = self.weight("encoder.relative_attention_bias.weight")[buckets]
        queries = self._node("Unsqueeze", "positions", self._constant(np.array([2])))
        pairs = self._node("Gather", self._constant(by_offset), self._node("Sub", "positions", queries))
        return self._node("Transpose", pairs, perm=[0, 3, 1, 2])

    def _layer(self, name: str, states: str, attention_bias: str) -> str:
        parts = (self._linear(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value"))
        heads = self._config.num_attention_heads
        inputs = (*parts, "", "", attention_bias)  # with no projection bias and no padding mask
        attended = self._node("MultiHeadAttention", *inputs, domain=_CONTRIB, num_heads=heads)
        change = self._linear(f"{name}.attention.output.dense", attended)
        states = self._add_and_normalize(f"{name}.attention.output", states, change)
        widened = self._node("Gelu", self._linear(f"{name}.intermediate.dense", states), domain=_CONTRIB)
        # In larger models a few of these activations dwarf the rest, which 8 bits would round to nothing.
        linear = self._linear if self._config.hidden_size <= _SMALL_DIMENSIONS else self._exact_linear
        change = linear(f"{name}.output.dense", widened)
        return self._add_and_normalize(f"{name}.output", states, change)

    def _linear(self, name: str, states: str) -> str:
        """Add a linear layer whose weights are quantized with a scale for each output."""
        weight = self.weight(f"{name}.weight").T
        scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _MAX_WEIGHT
        quantized = np.rint(weight / scales).astype(np.int8)
        constants = (quantized, scales, np.zeros(len(scales), np.int8), self.weight(f"{name}.bias"))
        return self._node("DynamicQuantizeMatMul", states, *map(self._constant, constants), domain=_CONTRIB)

    def _exact_linear(self, name: str, states: str) -> str:
        product = self._node("MatMul", states, self._constant(self.weight(f"{name}.weight").T))
        return self._node("Add", product, self._constant(self.weight(f"{name}.bias")))

    def _add_and_normalize(self, name: str, states: str, change: str) -> str:
        gain, bias = (self._constant(self.weight(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        epsilon = self._config.layer_norm_eps
        return self._node(
            "SkipLayerNormalization", states, change, gain, bias, domain=_CONTRIB, epsilon=epsilon
        )

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)
