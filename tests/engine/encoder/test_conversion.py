"""Encoders that a user names: tiny ones in folders, and one from Hugging Face."""

import json
import shutil
from functools import partial

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from classmark_engine.contract import EngineError
from classmark_engine.encoder import model
from classmark_engine.encoder.model import choose_encoder, is_built_in, load_encoder, save_encoder

WORDS = ["[UNK]", "goal", "match", "rates", "bank"]
TEXTS = ["goal match", "rates bank " * 50, "bank", ""]
WIDTH = 16


def write_model(folder, seed=0, **config):
    """Write a sentence-transformers model with one layer of random weights."""
    random, layer = np.random.default_rng(seed), "encoder.layer.0"
    tables = {"word": len(WORDS), "position": 12, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in tables.items()}
    attention = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for name in (*attention, "attention.output.dense", "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}.{name}.weight": (WIDTH, WIDTH), f"{layer}.{name}.bias": WIDTH}
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": WIDTH, f"{name}.LayerNorm.bias": WIDTH}
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 12}
    modules = [{"type": f"sentence_transformers.models.{name}"} for name in ("Transformer", "Pooling")]
    for name, content in {
        "config.json": {"model_type": "bert", "hidden_size": WIDTH} | sizes | config,
        "modules.json": modules,
        "sentence_bert_config.json": {"max_seq_length": 128},
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False},
    }.items():
        (folder / name).write_text(json.dumps(content))
    return str(folder)


@pytest.fixture
def forget_converted(tmp_path, monkeypatch):
    """Keep converted models in the test's folder, and return a function that makes the machine a new one."""
    elsewhere = partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "assets")
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", elsewhere)

    def forget():
        shutil.rmtree(tmp_path / "assets")
        model._open_converted.cache_clear()

    return forget


def test_a_folder_gives_the_same_embeddings_alone_in_a_batch_and_on_another_machine(
    tmp_path, forget_converted
):
    encoder = choose_encoder("accurate", write_model(tmp_path / "model"))
    together = encoder.embed(TEXTS)
    assert together.shape == (4, WIDTH) and np.isfinite(together).all()
    assert not is_built_in(encoder.fingerprint)
    forget_converted()
    assert np.array_equal([load_encoder(encoder.fingerprint).embed([text])[0] for text in TEXTS], together)


def test_a_model_is_never_served_with_other_weights(tmp_path, forget_converted):
    first = choose_encoder("accurate", write_model(tmp_path / "model"))
    second = choose_encoder("accurate", write_model(tmp_path / "model", seed=1))
    assert first.fingerprint != second.fingerprint
    forget_converted()
    with pytest.raises(EngineError, match="trained with other files"):
        load_encoder(first.fingerprint)


def test_a_saved_encoder_needs_neither_its_source_nor_a_conversion(tmp_path, forget_converted, monkeypatch):
    encoder = choose_encoder("accurate", write_model(tmp_path / "model"))
    save_encoder(tmp_path / "saved", [encoder.name])
    assert all(file.stat().st_mode & 0o004 for file in (tmp_path / "saved").rglob("*"))  # for an image's user
    forget_converted()
    shutil.rmtree(tmp_path / "model")
    monkeypatch.setenv("CLASSMARK_ENCODER", str(tmp_path / "saved"))
    assert np.array_equal(load_encoder(encoder.fingerprint).embed(TEXTS), encoder.embed(TEXTS))


@pytest.mark.parametrize(
    ("card", "languages"), [("language: de", ["de"]), ("language: [multilingual, no, pt-br]", ["no", "pt"])]
)
def test_the_card_gives_the_languages(tmp_path, forget_converted, card, languages):
    folder = write_model(tmp_path / "model")
    assert choose_encoder("accurate", folder).languages == []
    (tmp_path / "model/README.md").write_text(f"---\n{card}\n---\n")
    assert choose_encoder("accurate", folder).languages == languages


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", "cut short", "header"),
        ("modules.json", '[{"type": "own_code.Transformer"}, {"type": "own_code.Pooling"}]', "own_code"),
        ("1_Pooling/config.json", '{"pooling_mode_max_tokens": true}', "max_tokens"),
        ("config.json", '{"model_type": "t5"}', "t5"),
        ("tokenizer.json", "{}", "could not be made an encoder"),
    ],
)
def test_an_unusable_model_is_refused_with_the_cause(tmp_path, forget_converted, file, content, cause):
    folder = write_model(tmp_path / "model")
    (tmp_path / "model/pytorch_model.bin").write_text("never read")
    if content:
        (tmp_path / "model" / file).write_text(content)
    else:
        (tmp_path / "model" / file).unlink()
    with pytest.raises(EngineError, match=cause):
        choose_encoder("accurate", folder)
    assert not list(tmp_path.glob("assets/**/settings.json"))


@pytest.mark.encoder
def test_a_converted_model_agrees_with_its_published_export():
    texts = ["The striker scored twice.", "Interest rates rose again, the central bank said on Tuesday."]
    named = choose_encoder("accurate", "sentence-transformers/all-MiniLM-L6-v2")
    assert (
        (named.embed(texts) * choose_encoder("accurate", "english").embed(texts)).sum(axis=1) > 0.97
    ).all()
    assert load_encoder(named.fingerprint) is named and named.languages == ["en"]
