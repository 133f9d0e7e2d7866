"""The gate and its suspects, on real models of made-up topics."""

import functools
import random
from typing import NamedTuple

import numpy as np
import pytest

from classmark_engine.categories.gate.decision import decide
from classmark_engine.categories.gate.predictions import VersionPredictions, predict_probabilities
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories

TOPICS = ["art", "cars", "food", "law", "music", "space"]
NEXT = dict(zip(TOPICS, TOPICS[1:] + TOPICS[:1], strict=True))


class Document(NamedTuple):
    text: str
    labels: tuple[str, ...]
    batch: str


def make_documents(count, batch, topics=TOPICS, most_labels=1, own_words=4):
    """Each topic has forty words of its own, and a text has a few strays from the others."""
    chance = random.Random(batch)
    documents = []
    for _ in range(count):
        labels = chance.sample(topics, chance.randint(1, most_labels))
        sources = [*labels * own_words, *chance.choices(TOPICS, k=2)]
        text = " ".join(f"{100 * sum(map(ord, source)) + chance.randrange(40):x}" for source in sources)
        documents.append(Document(text, tuple(sorted(labels)), batch))
    return documents


def relabelled(documents, names, batch=None):
    return [
        Document(text, tuple(sorted({names.get(label, label) for label in labels})), batch or its_batch)
        for text, labels, its_batch in documents
    ]


def shifted(documents, batch):
    following = documents[1:] + documents[:1]
    return [Document(one.text, other.labels, batch) for one, other in zip(documents, following, strict=True)]


@functools.cache
def trained(documents):
    return train_categories([row.text for row in documents], [row.labels for row in documents])


def version(documents, number):
    texts, labels, batches = zip(*documents, strict=True)
    ids = [f"{batch}/{row}" for row, batch in enumerate(batches)]
    return VersionPredictions(texts, ids, labels, batches, trained(tuple(documents)).validation, number)


def decision(before, after, earlier=()):
    served = trained(tuple(before))
    scorer = CategoryScorer(served.vectorizer, served.model)
    return decide(
        version(after, 0),
        version(before, 7),
        (version(documents, 3) for documents in earlier),
        predict=lambda rows: predict_probabilities(scorer, [after[row].text for row in rows]),
    )


FIRST = make_documents(600, "first")
TAGGED = make_documents(600, "first", most_labels=2)
MERGED = relabelled(FIRST, {"art": "music"})
ERRING = FIRST[:400] + shifted(FIRST[400:], "first")
UNSORTED = relabelled(FIRST, dict.fromkeys(TOPICS, "other"))

ORDINARY = {
    "more documents": (FIRST, FIRST + make_documents(200, "more")),
    "copies": (FIRST, FIRST + relabelled(FIRST[:100], {}, "again")),
    "a new category": (FIRST, FIRST + make_documents(300, "more", ["tennis"])),
    "a rename": (FIRST, relabelled(FIRST, {"art": "painting"})),
    "every category renamed": (FIRST, relabelled(FIRST, {name: name.upper() for name in TOPICS})),
    "a chain of renames": (FIRST, relabelled(FIRST, {"art": "music", "music": "songs"})),
    "a merge": (FIRST, MERGED),
    "a merge under a new name": (FIRST, relabelled(FIRST, {"art": "culture", "music": "culture"})),
    "a split": (MERGED, FIRST),
    "a category removed": (FIRST, [row for row in FIRST if row.labels != ("law",)]),
    "corrections": (ERRING, FIRST),
    "a systematic error corrected": (relabelled(FIRST[:450], {"art": "law"}) + FIRST[450:], FIRST),
    "a catch-all mostly sorted": (UNSORTED[:200] + FIRST[200:], UNSORTED[:20] + FIRST[20:]),
    "a merge that misses a few": (FIRST, FIRST[:12] + MERGED[12:]),
    "honest labels that outvote wrong ones": (ERRING[300:], ERRING[300:] + make_documents(1500, "more")),
    "more with several labels": (TAGGED, TAGGED + make_documents(200, "more", most_labels=2)),
    "a merge with several labels": (TAGGED, relabelled(TAGGED, {"art": "music"})),
    "second labels added": ([row._replace(labels=row.labels[:1]) for row in TAGGED], TAGGED),
}


@pytest.mark.parametrize("change", ORDINARY)
def test_ordinary_changes_pass(change):
    passed, reason, batches, documents = decision(*ORDINARY[change])
    assert passed, reason
    assert "No clear sign that it is worse than version 7" in reason
    assert not batches and not documents


HARMFUL = {
    "shifted labels": (FIRST, FIRST + shifted(make_documents(400, "bad"), "bad")),
    "every category mistaken": (FIRST, FIRST + relabelled(make_documents(400, "bad"), NEXT)),
    "one label for all": (
        FIRST,
        FIRST + relabelled(make_documents(300, "bad"), dict.fromkeys(TOPICS, "law")),
    ),
    "a new label for all": (
        FIRST,
        FIRST + relabelled(make_documents(300, "bad"), dict.fromkeys(TOPICS, "?")),
    ),
    "a second spelling": (FIRST, FIRST + relabelled(make_documents(900, "bad"), {"art": "arts"})),
    "copies with other labels": (FIRST, FIRST + shifted(FIRST, "bad")),
    "every label overwritten": (FIRST, shifted(FIRST, "bad")),
    "most labels overwritten": (FIRST, FIRST[:10] + shifted(FIRST[10:], "bad")),
    "two categories swapped": (FIRST, relabelled(FIRST, {"art": "law", "law": "art"}, "bad")),
    "all replaced by shifted ones": (FIRST, shifted(make_documents(900, "bad"), "bad")),
    "shifted with several labels": (
        TAGGED,
        TAGGED + shifted(make_documents(400, "bad", most_labels=2), "bad"),
    ),
    "overwritten with several labels": (TAGGED, shifted(TAGGED, "bad")),
}


@pytest.mark.parametrize("change", HARMFUL)
def test_a_harmful_batch_is_rejected_and_its_honest_neighbour_is_not_suspected(change):
    before, after = HARMFUL[change]
    passed, reason, batches, documents = decision(before, after + make_documents(60, "honest"))
    assert not passed and reason.startswith("Worse than version 7")
    assert batches == ["bad"]
    assert len(set(documents)) == 20 and all(name.startswith("bad/") for name in documents)


def test_a_ruined_category_is_named_with_its_taker_and_the_whole_import_is_listed():
    added = make_documents(600, "large") + make_documents(200, "small") + make_documents(300, "honest")
    after = FIRST + relabelled(added[:800], {"food": "cars"}) + added[800:]
    passed, reason, batches, documents = decision(FIRST, after)
    assert not passed and "food now leans towards cars" in reason
    assert batches == ["large", "small"]
    assert {added[int(name.split("/")[1]) - len(FIRST)].labels for name in documents} == {("food",)}


def test_renamed_documents_are_not_suspected_beside_a_bad_batch():
    noisy = FIRST + relabelled(make_documents(100, "older"), dict.fromkeys(TOPICS, "cars"))
    renamed = relabelled(noisy, {topic: topic.upper() for topic in TOPICS})
    bad = relabelled(make_documents(600, "bad"), dict.fromkeys(TOPICS, "CARS"))
    assert decision(noisy, renamed + bad).batches == ["bad"]


def test_a_bad_import_sent_one_document_at_a_time_is_suspected():
    bad = [
        row._replace(batch=f"bad{at}") for at, row in enumerate(relabelled(make_documents(400, "bad"), NEXT))
    ]
    batches = decision(FIRST, FIRST + bad + make_documents(60, "honest")).batches
    assert len(batches) > 360 and "honest" not in batches


def test_losses_cannot_add_up():
    slipped = FIRST + shifted(make_documents(200, "bad"), "bad")
    after = slipped + make_documents(10, "honest")
    assert decision(slipped, after).passed
    passed, reason, batches, _ = decision(slipped, after, [FIRST])
    assert not passed and "version 3" in reason and batches == ["bad"]


def test_deleting_most_documents_is_rejected_with_no_suspect_batch():
    hard = make_documents(1200, "first", own_words=2)
    passed, reason, batches, documents = decision(hard, hard[:150])
    assert not passed and "deleted documents" in reason
    assert not batches and not documents


@pytest.mark.parametrize(
    "before",
    [FIRST[:8], make_documents(300, "other"), make_documents(100, "other", ["tennis", "golf"])],
    ids=range(3),
)
def test_too_little_in_common_passes_and_says_so(before):
    passed, reason, _, _ = decision(before, FIRST)
    assert passed and "too little evidence" in reason


def test_a_version_from_descriptions_yields_to_labels_unless_they_teach_nothing():
    described = VersionPredictions(
        [], [], [], [], {"categories": TOPICS, "probabilities": np.empty((0, 6))}, 1
    )

    def against_descriptions(candidate):
        return decide(candidate, described, predict=lambda rows: np.full((len(rows), 6), 1 / 6, np.float32))

    assert against_descriptions(described).passed
    assert against_descriptions(version(FIRST, 0)).passed
    assert "no better than guessing" in against_descriptions(version(shifted(FIRST, "bad"), 0)).reason


@pytest.mark.parametrize(("mistakes", "passed"), [(220, True), (250, False)])
def test_the_other_kind_of_model_cannot_hide_a_fall_in_accuracy_behind_a_lower_loss(mistakes, passed):
    def predictions(mistakes, sure, unsure, **more):
        probabilities = np.tile([[sure, 1 - sure], [1 - sure, sure]], (500, 1))
        probabilities[:mistakes] = np.where(probabilities[:mistakes] > 0.5, 1 - unsure, unsure)
        validation = {"categories": ["a", "b"], "probabilities": probabilities, "chosen": probabilities > 0.5}
        keys = list(map(str, range(1000)))
        return VersionPredictions(keys, keys, [["a"], ["b"]] * 500, ["x"] * 1000, validation | more, 1)

    ranker = predictions(mistakes, 0.9, 0.6, shortlists=np.tile([0, 1], (1000, 1)), multi_label=False)
    assert decide(ranker, predictions(200, 0.99, 0.99), predict=None).passed == passed


@pytest.mark.parametrize(("changed_settings", "passed"), [([], True), (["method"], False)])
def test_a_small_fall_in_accuracy_is_rejected_only_after_a_change_of_settings(changed_settings, passed):
    def predictions(mistakes):
        probabilities = np.tile([[0.9, 0.1], [0.1, 0.9]], (500, 1))
        probabilities[:mistakes] = probabilities[:mistakes, ::-1]
        keys, validation = list(map(str, range(1000))), {"categories": "ab", "probabilities": probabilities}
        return VersionPredictions(keys, keys, [["a"], ["b"]] * 500, ["first"] * 1000, validation, 1)

    found = decide(predictions(20), predictions(0), predict=None, changed_settings=changed_settings)
    assert found.passed == passed
