"""A model file gives back its model's answers, and one that is damaged or doctored is refused."""

import copy
import functools
import io
import json
import pickle
import zipfile

import msgspec
import numpy as np
import pytest

from classmark.messages import catalogue
from classmark_engine import ModelFileError, load, trainers
from classmark_engine.contract import Answer, Dataset, Rule, TrainingConfig
from classmark_engine.encoder.sources import Source
from classmark_engine.model_file import archive
from classmark_engine.model_file.archive import Manifest, ModelFile, write_archive
from classmark_engine.model_file.loading import LoadedModel
from classmark_engine.model_file.scorers import RenamedScorer, build_scorer
from classmark_engine.page import Page
from classmark_engine.text.tokenizer import FEATURE_VERSION
from tests.engine.themes import texts_on_each

NAMES = ["banking", "cooking", "space"]
TEXTS, NEW = texts_on_each(NAMES, 15), texts_on_each(NAMES, 2, seed=1)


@functools.cache
def trained(kind="categories", method=None, features=(), labels=tuple(NAMES), rule=None):
    ids = list(map(str, range(len(TEXTS))))
    dataset = Dataset(
        documents=TEXTS,
        ids=ids,
        keys=ids,
        labels=[[label] for label in labels for _ in range(15)],
        batches=["b"] * len(ids),
        dates=[None] * len(ids),
    )
    rules = [Rule({"domain": "example.org"}, rule)] if rule else []
    config = TrainingConfig(method=method, features=features, rules=rules)
    result = trainers.find(kind).train(dataset, config, None)
    manifest = Manifest(
        kind=kind,
        feature_version=FEATURE_VERSION,
        formats={},
        settings={},
        categories=[],
        closed=False,
        metrics=result.metrics,
        report=json.loads(json.dumps(result.report)),
    )
    return ModelFile(manifest, result.vectorizer, result.model)


def packed(contents):
    write_archive(file := io.BytesIO(), contents)
    return file.getvalue()


def repacked(data, **members):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name) or old.read(name))
    return file.getvalue()


def each_method(kind):
    return [
        pytest.param(kind, name, (), marks=[pytest.mark.extras] if entry.extra else [])
        for name, entry in catalogue.METHODS[kind].items()
        if entry.extra != "deep" or name == "cnn"
    ]


@pytest.mark.parametrize(
    ("kind", "method", "features"),
    [
        ("categories", None, ()),
        ("clusters", None, ()),
        ("categories", "svm", ("lda", "lsa", "measures", "char-ngrams", "stems", "words")),
        ("clusters", "kmeans", ("words", "hashed")),
        *each_method("categories"),
        *each_method("clusters"),
    ],
)
def test_a_file_answers_as_its_model_does(kind, method, features):
    contents = trained(kind, method, features)
    expected = build_scorer(kind, contents.vectorizer, contents.model).assign(NEW, explain=True)
    assert LoadedModel(packed(contents)).assign(NEW, explain=True) == expected


def test_a_pickled_model_keeps_its_hierarchy_rules_and_renames():
    contents = trained(labels=("Money", "Fun > Food", "Fun > Sky"), rule="Money")
    renamed = {"Money": ("Finance", "F1"), "Fun > Sky": ("Fun > Food", None)}
    model = LoadedModel(packed(contents._replace(model=contents.model | {"renamed": renamed})))
    model = pickle.loads(pickle.dumps(model))
    ruled = Page(text=NEW[2], url="https://www.example.org/1")
    assert model.predict([*NEW[::2], ruled]) == ["Finance", "Fun > Food", "Fun > Food", "Finance"]
    [answer] = model.assign(NEW[:1])
    assert [(score["label"], score.get("id")) for score in answer.scores] == [
        ("Finance", "F1"),
        ("Fun > Food", None),
    ]


class WithRareFind:
    """Ranks a to e, and gives a rare find the last place, as a model does."""

    def assign(self, documents, *, top, **_):
        ranked = [{"label": label, "score": 0.5 / place} for place, label in enumerate("abcde", 1)]
        return [Answer(False, [], [*ranked[: top - 1], {"label": "rare", "score": 0.01}]) for _ in documents]


@pytest.mark.parametrize(("new", "expected"), [("z", ["a", "z", "rare"]), ("a", ["a", "c", "rare"])])
def test_a_rare_find_outlives_a_rename_and_a_merge(new, expected):
    [answer] = RenamedScorer(WithRareFind(), {"b": (new, None)}.get, 1).assign(["A text"], top=3)
    assert [score["label"] for score in answer.scores] == expected


def test_missing_texts_keep_their_places():
    model = LoadedModel(packed(trained()))
    assert model.predict([None, NEW[0], " ", float("nan"), NEW[2]]) == [
        None,
        "banking",
        None,
        None,
        "cooking",
    ]
    assert model.predict([]) == []
    with pytest.raises(TypeError, match="list of documents"):
        model.predict(NEW[0])


def test_foreign_and_damaged_files_are_refused(tmp_path):
    data, file = packed(trained()), tmp_path / "news.model"
    middle = zipfile.ZipFile(io.BytesIO(data)).getinfo("arrays/1.npy").header_offset - 20
    np.savez(other := io.BytesIO(), weights=np.zeros(3))
    for content, cause in [
        (b"", "no classmark model file"),
        (pickle.dumps({"model": 1}), "no classmark model file"),
        (other.getvalue(), "no classmark model file"),
        (data[: len(data) // 2], "damaged or incomplete"),
        (data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :], "damaged or incomplete"),
        (repacked(data, **{"manifest.json": '{"classmark_model_format": 2}'}), "format 2"),
        (repacked(data, **{"model.json": '[{"array": 0}, {"array": 0}]'}), "damaged"),
        (repacked(data, **{"model.json": "[" * 100_000}), "damaged"),
    ]:
        file.write_bytes(content)
        with pytest.raises(ModelFileError, match=rf"news\.model cannot be loaded.*{cause}"):
            load(file)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_in_place_of_an_array_is_not_run(tmp_path):
    np.save(array := io.BytesIO(), np.array([Touch(tmp_path / "ran")], object), allow_pickle=True)
    with pytest.raises(ModelFileError, match="damaged"):
        LoadedModel(repacked(packed(trained()), **{"arrays/0.npy": array.getvalue()}))
    assert not (tmp_path / "ran").exists()


def test_a_file_that_unpacks_to_too_much_is_refused(monkeypatch):
    data = packed(trained())
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", len(data))
    with pytest.raises(ModelFileError, match="unpacks to at most"):
        LoadedModel(data)


def test_other_versions_of_the_tokenizer_or_a_library_are_named():
    contents = trained()
    for change, cause in [
        ({"feature_version": 1}, "another way"),
        ({"formats": {"nltk": "0.1"}}, "nltk 0.1"),
    ]:
        with pytest.raises(ModelFileError, match=cause):
            LoadedModel(
                packed(contents._replace(manifest=msgspec.structs.replace(contents.manifest, **change)))
            )


def test_an_encoder_that_only_the_file_names_is_not_opened(tmp_path):
    contents = trained("clusters")
    meaning = {"encoder": Source(str(tmp_path), "0" * 64).fingerprint, "mean": np.zeros(3, np.float32)}
    with pytest.raises(ModelFileError, match="If you trust that"):
        LoadedModel(packed(contents._replace(vectorizer=contents.vectorizer | {"meaning": meaning})))


BLOCK, FITTED = "model heads 0 blocks words", "model heads 0 named learnt"
FOREST, BOOSTING = {"method": "random-forest"}, {"method": "boosting"}


def shortened(array):
    return array[: len(array) // 2]


@pytest.mark.parametrize(
    ("options", "path", "change", "cause"),
    [
        ({}, "vectorizer words table", lambda table: table[:-1], "vocabulary is cut"),
        ({}, "vectorizer words table", lambda table: table | np.uint64(1 << 40), "vocabulary is full"),
        ({}, "vectorizer words width", lambda _: 2, "columns that the model lacks"),
        ({}, f"{BLOCK} weights", shortened, "too few"),
        ({}, f"{BLOCK} weights", lambda weights: weights.astype(np.int8), "shape or type"),
        ({}, f"{BLOCK} term_weights", shortened, "shape or type"),
        ({}, "model heads 0 biases", lambda biases: np.tile(biases, 9), "shape or type"),
        ({}, "model heads 0 biases", lambda biases: biases * np.nan, "NaN"),
        ({}, "model categories", lambda names: names[:1], "damaged"),
        (FOREST, f"{FITTED} places", lambda places: places + 9999, "out of range"),
        (FOREST, "vectorizer features widths 0", lambda width: width + 1, "do not add up"),
        (FOREST, f"{FITTED} learnt links", lambda links: links.clip(max=0), "outside their tree"),
        (FOREST, f"{FITTED} learnt roots", lambda roots: roots * 99, "overlap"),
        (FOREST, f"{FITTED} learnt votes 1", lambda columns: columns + 9, "indices"),
        (FOREST, "model heads 0 named method", lambda _: "os", "There is no 'os'"),
        pytest.param(
            BOOSTING,
            f"{FITTED} learnt boosters 0",
            lambda text: text.replace("left_child=", "left_child=9"),
            "outside itself|invalid literal",
            marks=pytest.mark.extras,
        ),
        ({"kind": "clusters"}, "vectorizer axes", shortened, "shape or type"),
        (
            {"kind": "clusters", "method": "lda"},
            "model rule factors topics",
            lambda t: t[:, :2],
            "number of terms",
        ),
    ],
)
def test_arrays_that_a_kernel_would_trust_are_checked(options, path, change, cause):
    contents = copy.deepcopy(trained(**options))
    *steps, last = (int(step) if step.isdigit() else step for step in path.split())
    holder = functools.reduce(lambda value, step: value[step], steps, contents._asdict())
    holder[last] = change(holder[last])
    with pytest.raises(ModelFileError, match=cause):
        LoadedModel(packed(contents))
