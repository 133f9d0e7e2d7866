import collections
import itertools
import os
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_hexdigest

from classmark_engine.categories.linear.blocks import BLOCKS, TokenizedDocuments
from classmark_engine.page import Page
from classmark_engine.text.idf import count_document_frequency
from classmark_engine.text.tokenizer import (
    FEATURE_VERSION,
    NO_NGRAM,
    character_ngrams,
    first_terms,
    ngram_table,
    word_pairs,
    words,
)
from classmark_engine.text.vocabulary import UNKNOWN, Vocabulary
from tests.engine import reference_tokenizer as reference

AWKWARD = "aAb1 .\n\x00é\u0301ßsﬁfiİ\u00ad\u200b\u200d北京กี😀\ufe0f\ud800\U00020000\U0010ffff"
BATCHES = st.lists(st.text(st.sampled_from(AWKWARD) | st.characters(), max_size=30), max_size=5)
seeded = settings(max_examples=150)


def assert_same_terms(terms, expected):
    """Each text has as many keys as terms, and two keys are equal exactly where the terms are."""
    assert np.diff(terms.bounds).tolist() == list(map(len, expected))
    keys, flat = terms.keys.tolist(), list(itertools.chain(*expected))
    assert len(set(keys)) == len(set(flat)) == len(set(zip(keys, flat, strict=True)))


@seeded
@given(BATCHES)
def test_the_compiled_tokenizer_equals_the_reference(texts):
    spelt = list(map(reference.words, texts))
    folded = [list(map(reference.fold, text)) for text in spelt]
    found = words(texts)
    assert list(map(found.spelling, range(len(found.keys)))) == list(itertools.chain(*spelt))
    assert_same_terms(found, folded)
    assert_same_terms(first_terms(found, 2), [text[:2] for text in folded])
    assert_same_terms(word_pairs(found), [list(itertools.pairwise([*text, None])) for text in folded])
    assert_same_terms(character_ngrams(texts), list(map(reference.grams, texts)))
    table = ngram_table(texts).keys.T
    assert table[table != NO_NGRAM].tolist() == character_ngrams(texts).keys.tolist()


@seeded
@given(BATCHES, BATCHES)
def test_a_vocabulary_counts_known_terms_and_pools_the_others(known, texts):
    keys, document_frequency = count_document_frequency([words(known)])
    expected_frequency = collections.Counter(
        key for text in known for key in set(words([text]).keys.tolist())
    )
    assert dict(zip(keys.tolist(), document_frequency.tolist(), strict=True)) == expected_frequency
    column_of = {key: index + 1 for index, key in enumerate(keys.tolist())}
    counts, columns, bounds = Vocabulary.of(keys).count(words(texts))
    for text, (start, end) in zip(texts, itertools.pairwise(bounds), strict=True):
        expected = collections.Counter(column_of.get(key, UNKNOWN) for key in words([text]).keys.tolist())
        assert dict(zip(columns[start:end], counts[start:end], strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's 9:30, snake_case!", ["It", "s", "9", "30", "snake", "case"]),
        ("iPhone手机 😀👍", ["iPhone", "手", "机", "😀", "👍"]),
        ("हिन्दी ที่นี่ 한국어", ["हिन्दी", "ที่", "นี่", "한국어"]),
        ("a\ud800b\x00c", ["a", "b", "c"]),
    ],
)
def test_words_in_several_scripts(text, expected):
    found = words([text])
    assert list(map(found.spelling, range(len(found.keys)))) == expected


def test_case_and_unicode_form_do_not_matter():
    forms = ["Café Straße ﬁn", unicodedata.normalize("NFD", "CAFÉ STRASSE FIN"), "ｃａｆé stras\u00adse fin"]
    assert len({words([form]).keys.tobytes() for form in forms}) == 1


def test_features_change_only_with_their_version():
    text = " ".join(f"Größe {n}, 北京 ที่นี่ 😀" for n in range(200))
    page = Page(text, "A title", "In brief", "Heading", "Home", "https://example.org/a-1", "og_article")
    keys = {name: block.read(TokenizedDocuments([text, page])).keys for name, block in BLOCKS.items()}
    assert np.array_equal(keys.pop("short_grams"), keys["lead_grams"][[0, 2]])
    digest = xxh3_64_hexdigest(b"".join(one.tobytes() for one in keys.values()))
    assert (FEATURE_VERSION, digest) == (2, "c41c892113f52a87")


def test_no_compiled_code_reaches_outside_its_arrays(tmp_path, pytestconfig):
    chosen = "equals_the_reference or pools_the_others or any_string or same_model_as_scikit_learn"
    files = ["tests/engine/text", "tests/engine/categories", "tests/engine/extraction"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", chosen, *files],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and "6 passed" in run.stdout, run.stdout
