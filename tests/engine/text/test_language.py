import numpy as np
import pytest

from classmark_engine.page import Page
from classmark_engine.text import language
from classmark_engine.text.language import language_of


@pytest.mark.parametrize(
    ("document", "language"),
    [
        ("The central bank raised its rates.", "en"),
        (Page(title="Die Zinsen steigen wieder"), "de"),
        ("佢哋今日唔得閒，聽日先嚟。", "zh"),  # Cantonese has no code of two letters
        ("12345", None),
        ("", None),
        ("\ud800", None),
    ],
)
def test_a_language_is_a_code_of_two_letters_or_none(document, language):
    assert language_of(document) == language


def test_the_shared_tables_are_memory_mapped_and_saved_again_if_cut_short(tmp_path):
    saved = [np.array(table) for table in language._map_tables(tmp_path)]
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:1000])
    for table, expected in zip(language._map_tables(tmp_path), saved, strict=True):
        assert isinstance(table.base, np.memmap)
        assert np.array_equal(table, expected)
